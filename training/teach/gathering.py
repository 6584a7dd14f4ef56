"""Keeping a varied sample of what the camera sees, to be labelled later."""

import itertools
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.courier import Courier
from edge_nsvm.outputs.pictures import jpeg, seen
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import Image, Pixels, View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.distil.variety import VariedSet
from edge_nsvm.training.teach.history import free_path
from edge_nsvm.training.teach.shelves import stamp

CAPACITY = 500
FLICKERING = "-flickering"
"""In a picture's name: its label had just changed, and changed back."""
_FLICKER_S = 5.0
_RENEWED_SHARE = 1 / 3
_INTERVAL_S = 2.0
_SHOWN_S = 3600.0
_ZONES_AT_ONCE = 20
_MOST_PIXELS = 1280 * 720
_LOOK_PIXELS = 256 * 256
_BLOCK_BYTES = 4096


class Gatherer:
    """Whole frames and zones' pictures go to folders of their own in `root`, under one cap.

    A picture that has been labelled or discarded keeps its place in the sample, so that its like
    is not gathered again. Each day, a full sample gives up its oldest part: by variety alone, it
    would come to hold nothing but a year's freaks.
    """

    def __init__(self, root: Path, cap_bytes: int) -> None:
        self.root, self.cap_bytes = root, cap_bytes
        self._courier = Courier("Gathering", self.store)
        self._due_s, self._turns = -math.inf, itertools.count()
        self._sample: tuple[Path, View] | None = None
        self._varied, self._files = VariedSet(1), dict[int, Path]()
        self._day, self._capacity = "", CAPACITY
        self._changes: dict[object, tuple[str | None, str | None, float]] = {}
        """Each subject's label, the one before, and the time of the change."""
        self._flickering: set[object] = set()
        self._shown: dict[str, tuple[Path, float]] = {}

    def folder(self, zoned: bool) -> Path:
        return self.root / ("zones" if zoned else "frames")

    def pause(self, seconds: float) -> None:
        self._due_s = time.monotonic() + seconds

    def note_shown(self, tab: str, folder: Path | None) -> None:
        """A tab shows that folder's pictures, or none. One that is hidden says nothing."""
        if folder:
            self._shown[tab] = folder, time.monotonic() + _SHOWN_S
        elif shown := self._shown.get(tab):
            # This word may be older than the last.
            self._shown[tab] = shown[0], min(shown[1], time.monotonic() + _INTERVAL_S)

    def is_shown(self, folder: Path) -> bool:
        """Nothing new may then go there, as it could push out a picture on someone's screen."""
        now_s = time.monotonic()
        return any(f == folder and now_s < until_s for f, until_s in list(self._shown.values()))

    def offer(self, image: Image, records: Sequence[Record], zoned: bool, view: View) -> None:
        """Runs on the loop's thread, which it costs a copy every two seconds."""
        for record in records:
            self._note_label(record)
        if time.monotonic() < self._due_s or not self.cap_bytes:
            return
        self.pause(_INTERVAL_S)
        rounds = math.ceil(len(records) / _ZONES_AT_ONCE)
        parts = records[next(self._turns) % rounds :: rounds] if zoned else records[:1]
        pictures = [
            (
                seen(image, None if each.zone and not zoned else each, _MOST_PIXELS).copy(),
                each.subject in self._flickering,
            )
            for each in parts
        ]
        self._flickering -= {record.subject for record in parts}
        self._courier.send((self.folder(zoned), view, pictures))

    def _note_label(self, record: Record) -> None:
        if record.result:
            label = record.result.label
            last, before, changed_s = self._changes.get(record.subject, ("", "", -math.inf))
            if label != last:
                self._changes[record.subject] = label, last, record.time_s
                if label == before and abs(record.time_s - changed_s) < _FLICKER_S:
                    self._flickering.add(record.subject)

    def _trim(self, folder: Path) -> None:
        """Down to the cap. What is not in `folder` goes first, then the oldest."""
        both = (self.folder(zoned) for zoned in (False, True))
        files = {path: stamp(path) for each in both for path in _gathered(each)}
        sizes = {path: size + -size % _BLOCK_BYTES for path, (_, size) in files.items()}
        excess = sum(sizes.values()) - self.cap_bytes
        for path in sorted(files, key=lambda path: (path.parent == folder, files[path])):
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= sizes[path]

    def close(self) -> None:
        self._courier.close()

    def store(self, parcel: tuple[Path, View, Sequence[tuple[Pixels, bool]]]) -> None:
        """The part of `offer` that runs on a thread of its own. Each picture may be flickering."""
        folder, view, pictures = parcel
        if self.is_shown(folder):
            return
        folder.mkdir(parents=True, exist_ok=True)
        if self._sample != (folder, view):
            self._resume(folder, view, len(jpeg(pictures[0][0])))
        if self._day != (day := time.strftime("%F")):
            self._day = day
            self._renew()
        stem, stored = time.strftime("%Y-%m-%d_%H-%M-%S"), False
        for number, (pixels, flickers) in enumerate(pictures, 1):
            slot = self._varied.offer(look := view.apply(pixels))
            if slot is None and flickers:
                # It takes the place of its like, but once, as it may flicker all night.
                like = self._varied.most_like(look)
                slot = None if FLICKERING in self._files[like].name else like
            if slot is not None:
                name = f"{stem}{FLICKERING * flickers}-{number}.jpg"
                path, stored = free_path(folder / name), True
                self._assign(slot, path)
                write_atomically(path, jpeg(pixels))
        if stored:
            self._trim(folder)

    def _renew(self) -> None:
        spare = len(self._files) - round((1 - _RENEWED_SHARE) * self._capacity)
        old = [slot for slot, path in self._files.items() if not path.name.startswith(self._day)]
        for slot in sorted(old, key=self._files.__getitem__)[: max(spare, 0)]:
            self._varied.remove(slot)
            self._files.pop(slot).unlink(missing_ok=True)

    def _resume(self, folder: Path, view: View, picture_bytes: int) -> None:
        """With room to spare under the cap, so that variety and not age decides what goes."""
        capacity = min(CAPACITY, self.cap_bytes * 3 // 4 // (picture_bytes + _BLOCK_BYTES) + 1)
        self._sample, self._varied, self._files = (folder, view), VariedSet(capacity), {}
        self._capacity = capacity
        for path in _gathered(folder):
            with suppress(EdgeNsvmError):
                pixels = view.apply(read_image(path, area=_LOOK_PIXELS))
                if (slot := self._varied.offer(pixels)) is not None:
                    self._assign(slot, path)

    def _assign(self, slot: int, path: Path) -> None:
        if slot in self._files:
            self._files[slot].unlink(missing_ok=True)
        self._files[slot] = path


def _gathered(folder: Path) -> list[Path]:
    """Uploads and footage lie in subfolders, which the cap leaves alone."""
    return list_images(folder, below=False) if folder.exists() else []
