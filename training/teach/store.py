"""The class folders, as the page changes them. No change overwrites or erases a photo."""

import errno
import hashlib
import itertools
import os
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing, write_atomically
from edge_nsvm.models.machine import MAX_CLASSES
from edge_nsvm.outputs.doubtful import doubtful_frames
from edge_nsvm.outputs.pictures import make_folder
from edge_nsvm.pictures.folders import as_text, list_folders, list_images
from edge_nsvm.pictures.images import image_suffix, read_image
from edge_nsvm.training.datasets.folders import split_folder
from edge_nsvm.training.teach.names import folder_name

_GONE = "that is no longer there"
_TICK_NS = 2 * 10**9
"""The coarsest clock of a file system, which is FAT's."""


@dataclass(frozen=True)
class Shelf:
    """A class's folder, or that of the doubtful frames."""

    folder: Path
    changed_ns: int
    photos: Mapping[str, Path]
    """By key, newest first."""

    @property
    def key(self) -> str:
        return _key(self.folder)

    @property
    def name(self) -> str:
        return as_text(self.folder.name)


@dataclass(frozen=True)
class _Change:
    summary: str
    moves: list[tuple[Path, Path]]


class PhotoStore:
    """Callers name classes and photos by keys from a listing, so no path comes from outside.

    Any thread may call it. Other programs may change the folders meanwhile.
    """

    def __init__(self, data: Path, doubtful: Path | None = None) -> None:
        make_folder(data)
        part = split_folder(data, "train")
        # A lone folder of photos that is named `train` is a class.
        self._root = part if list_folders(part) else data
        self.doubtful_folder = doubtful or data / ".doubtful"
        if self.doubtful_folder.resolve().parent == self._root.resolve() and not (
            self.doubtful_folder.name.startswith(".")
        ):
            raise EdgeNsvmError(f"{doubtful}: would be taught as a class. Keep it outside {data}")
        self.trash_folder = data / ".trash"
        self._turn = threading.RLock()
        self._listed: dict[Path, Shelf] = {}
        self._changes: list[_Change] = []

    def classes(self) -> list[Shelf]:
        with self._turn:
            return [self._shelf(folder) for folder in list_folders(self._root)]

    def doubtful(self) -> Shelf:
        with self._turn:
            return self._shelf(self.doubtful_folder)

    def shelf(self, key: str) -> Shelf:
        return self.doubtful() if key == _key(self.doubtful_folder) else self._class(key)

    def photo(self, shelf_key: str, key: str) -> Path:
        return self._photos(self.shelf(shelf_key), [key])[0]

    @property
    def last_change(self) -> str | None:
        """What `undo` would take back."""
        with self._turn:
            return self._changes[-1].summary if self._changes else None

    def add_class(self, name: str) -> str:
        with self._turn:
            taken = [shelf.name for shelf in self.classes()]
            if len(taken) >= MAX_CLASSES:
                raise EdgeNsvmError(f"a model can have {MAX_CLASSES:,} classes at most")
            folder = self._root / folder_name(name, taken)
            try:
                folder.mkdir()
            except OSError as error:
                raise EdgeNsvmError(f"{folder}: cannot make it: {error.strerror}") from error
            return _key(folder)

    def rename_class(self, key: str, name: str) -> None:
        with self._turn:
            shelf = self._class(key)
            others = (other.name for other in self.classes() if other.key != key)
            if (folder := self._root / folder_name(name, others)) != shelf.folder:
                self._change(f"Renamed “{shelf.name}”", [(shelf.folder, folder)])

    def delete_class(self, key: str) -> None:
        with self._turn:
            shelf = self._class(key)
            moves = [(shelf.folder, self.trash_folder / _now() / shelf.folder.name)]
            self._change(f"Deleted the class “{shelf.name}”", moves)

    def add_photo(self, key: str, content: bytes, name: str = "") -> None:
        """Keep the bytes as they are, if training can read them. They are on disk on return."""
        folder = self._class(key).folder
        stem = re.sub(r"[^\w-]+", "_", name.rpartition(".")[0])[:40]
        stem = os.fsdecode(f"{_now()}-{stem or secrets.token_hex(2)}".encode())
        with replacing(_free(folder / f"{stem}{image_suffix(content)}")) as draft:
            draft.write_bytes(content)
            try:
                read_image(draft)
            except EdgeNsvmError as error:
                raise EdgeNsvmError(str(error).replace(str(draft), name)) from error

    def delete_photos(self, shelf_key: str, keys: Sequence[str]) -> None:
        with self._turn:
            shelf = self.shelf(shelf_key)
            paths, folder = self._photos(shelf, keys), self.trash_folder / _now()
            moves = [(path, folder / path.relative_to(shelf.folder.parent)) for path in paths]
            self._change(f"Deleted {_counted(paths)}", moves)

    def move_photos(self, shelf_key: str, keys: Sequence[str], class_key: str) -> None:
        with self._turn:
            paths, target = self._photos(self.shelf(shelf_key), keys), self._class(class_key)
            moves = [(path, target.folder / path.name) for path in paths]
            self._change(f"Moved {_counted(paths)} to “{target.name}”", moves)

    def undo(self) -> None:
        with self._turn:
            if not self._changes:
                raise EdgeNsvmError("there is nothing to undo")
            self._listed.clear()
            moves = self._changes[-1].moves
            while moves:
                origin, place = moves[-1]
                if os.path.lexists(place):
                    _move(place, origin)
                moves.pop()
                with suppress(OSError):
                    for folder in place.parents:
                        if folder.is_relative_to(self.trash_folder):
                            folder.rmdir()
            self._changes.pop()

    def empty_trash(self) -> None:
        with self._turn:
            self._changes.clear()
            if self.trash_folder.exists():
                shutil.rmtree(self.trash_folder)

    def _change(self, summary: str, moves: Iterable[tuple[Path, Path]]) -> None:
        """If it fails half way, what was done can still be undone."""
        self._listed.clear()
        change = _Change(summary, [])
        try:
            for origin, place in moves:
                change.moves.append((origin, _move(origin, place)))
        finally:
            if change.moves:
                self._changes.append(change)

    def _class(self, key: str) -> Shelf:
        with self._turn:
            for folder in list_folders(self._root):
                if _key(folder) == key:
                    return self._shelf(folder)
        raise EdgeNsvmError(_GONE)

    def _photos(self, shelf: Shelf, keys: Sequence[str]) -> list[Path]:
        """The cap on doubtful frames may have taken some."""
        if paths := [shelf.photos[key] for key in dict.fromkeys(keys) if key in shelf.photos]:
            return paths
        raise EdgeNsvmError(_GONE)

    def _shelf(self, folder: Path) -> Shelf:
        changed_ns, shelf = _changed_ns(folder), self._listed.get(folder)
        if shelf is None or shelf.changed_ns != changed_ns:
            paths = (doubtful_frames if folder == self.doubtful_folder else list_images)(folder)
            newest_first = sorted(paths, key=_changed_ns)[::-1]
            shelf = Shelf(folder, changed_ns, {_key(path): path for path in newest_first})
            # Another change within the same tick would leave the folder's time as it is.
            if abs(time.time_ns() - changed_ns) > _TICK_NS:
                self._listed[folder] = shelf
        return shelf


def _key(path: Path) -> str:
    return hashlib.blake2b(os.fsencode(path), digest_size=8).hexdigest()


def _changed_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0


def _now() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"


def _counted(paths: Sequence[Path]) -> str:
    return "1 photo" if len(paths) == 1 else f"{len(paths)} photos"


def _free(path: Path) -> Path:
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], others) if not os.path.lexists(name))


def _move(origin: Path, place: Path) -> Path:
    """Returns where it went: beside `place`, if that is taken."""
    place = _free(place)
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        origin.rename(place)
    except OSError as error:
        if error.errno != errno.EXDEV or origin.is_dir():
            raise EdgeNsvmError(f"{origin}: cannot move it: {error.strerror}") from error
        write_atomically(place, origin.read_bytes())
        origin.unlink()
    return place
