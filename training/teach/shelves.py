"""Listings of folders of photos, under keys that the page can hold on to."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.training.data.parts import name_of

_TICK_NS = 2 * 10**9
"""The coarsest clock of a file system, which is FAT's."""
_REST = 30
"""A listing is trusted for this many times as long as it took, so polling costs 3% of a core."""


@dataclass(frozen=True)
class Shelf:
    """A class's folder, or one of unlabelled frames."""

    folder: Path
    key: str
    """It outlasts renaming."""
    name: str
    photos: Mapping[str, Path]
    """Newest first. A key stands for a photo's place on its shelf, its size and its time."""
    objects: int = 0
    is_class: bool = True
    """Or else it only lists photos."""


class Shelves:
    """The caller lets in one thread at a time."""

    def __init__(self) -> None:
        self._keys: dict[Path, str] = {}
        self._listed: dict[Path, tuple[Shelf, int, float]] = {}

    def key(self, folder: Path) -> str:
        if folder not in self._keys:
            key = digest([folder])
            while key in self._keys.values():
                key = digest([key])
            self._keys[folder] = key
        return self._keys[folder]

    def follow(self, before: Path, after: Path) -> None:
        self._keys[after] = self.key(before)
        del self._keys[before]

    def forget(self) -> None:
        self._listed.clear()

    def read(self, folder: Path, list_photos: Callable[[Path], list[Path]]) -> Shelf:
        """A folder's own time tells of added files, but not of edits or of its subfolders."""
        changed_ns, start_s = stamp(folder)[0], time.monotonic()
        if known := self._listed.get(folder):
            shelf, listed_ns, until_s = known
            if listed_ns == changed_ns and start_s < until_s:
                return shelf
        stamped = [(stamp(path), path) for path in list_photos(folder)] if folder.exists() else []
        stamped.sort(key=lambda pair: pair[0][0])
        skipped = len(str(folder))
        photos = {digest([str(path)[skipped:], *marks]): path for marks, path in reversed(stamped)}
        shelf = Shelf(folder, self.key(folder), name_of(folder), photos)
        # Another change within the same tick would leave the folder's time as it is.
        if abs(time.time_ns() - changed_ns) > _TICK_NS:
            until_s = start_s + _REST * (time.monotonic() - start_s)
            self._listed[folder] = shelf, changed_ns, until_s
        return shelf


def digest(parts: Iterable[object]) -> str:
    text = "\0".join(map(str, parts)).encode("utf-8", "surrogateescape")
    return hashlib.blake2b(text, digest_size=8).hexdigest()


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> tuple[int, int]:
    """Its time and its size, or zeros if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size
