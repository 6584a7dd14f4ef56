"""Changes, each a list of steps, which the tab that made them can take back and make again."""

import errno
import itertools
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol, TypeVar

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing, write_atomically
from edge_nsvm.training.teach.shelves import stamp

_KEPT = 1000

Value = TypeVar("Value")


@dataclass(frozen=True)
class Author:
    tab: str = ""
    step: str = ""
    """Requests that name the same step, such as a held button's, are one change."""


ANYONE = Author()


class Overtaken(EdgeNsvmError):
    def __init__(self, cause: str = "another tab or program has changed that since") -> None:
        super().__init__(cause)


class _Step(Protocol):
    def revert(self, change: "Change") -> None:
        """Do the opposite, as steps of `change`."""


@dataclass(eq=False)
class _Moved:
    origin: Path
    place: Path
    stamp: tuple[int, int] | None
    """Of a file, as another may take its name."""
    sidecars: Sequence[str]

    def revert(self, change: "Change") -> None:
        if os.path.lexists(self.place) and self.stamp in (None, stamp(self.place)):
            change.move(self.place, self.origin, self.sidecars)


@dataclass(eq=False)
class _Swapped:
    origin: Path
    """In the trash, with the content from before."""
    place: Path
    stamp: tuple[int, int]

    def revert(self, change: "Change") -> None:
        if stamp(self.place) != self.stamp:
            raise Overtaken()
        change.swap(self.origin, self.place)


@dataclass(eq=False)
class _Folder:
    place: Path
    made: bool

    def revert(self, change: "Change") -> None:
        if not self.made:
            change.make_folder(self.place)
        elif self.place.is_dir() and not any(self.place.iterdir()):
            change.remove_folder(self.place)


@dataclass(eq=False)
class _Set:
    get: Callable[[], Any]
    put: Callable[[Any], object]
    before: Any
    after: Any

    def revert(self, change: "Change") -> None:
        if self.get() != self.after:
            raise Overtaken()
        change.set(self.get, self.put, self.before)


@dataclass(eq=False)
class Change:
    """Each method does something at once, and notes how to take it back."""

    history: "History"
    id: int
    author: Author
    summary: str
    """With `{photos}` for their number, if there are any."""
    photos: int = 0
    steps: list[_Step] = field(default_factory=list)

    @property
    def text(self) -> str:
        count = f"{self.photos} photo{'s' * (self.photos != 1)}"
        return self.summary.replace("{photos}", count, self.photos > 0)

    def move(self, origin: Path, place: Path, sidecars: Sequence[str] = ()) -> Path:
        """A file goes beside one of its name, and a folder joins one. Returns where it went.

        Its namesakes with the suffixes `sidecars` go along.
        """
        if origin.is_dir():
            return self._move_folder(origin, place)

        def taken(path: Path) -> bool:
            return any(map(os.path.lexists, (path, *map(path.with_suffix, sidecars))))

        place = free_path(place, taken)
        for sidecar in filter(os.path.lexists, map(origin.with_suffix, sidecars)):
            _rename(sidecar, place.with_suffix(sidecar.suffix))
        _rename(origin, place)
        self.steps.append(_Moved(origin, place, stamp(place), sidecars))
        return place

    def added(self, path: Path, sidecars: Sequence[str] = ()) -> None:
        """A new file counts as having come from the trash."""
        self.steps.append(_Moved(self.history.bin() / path.name, path, stamp(path), sidecars))

    def write(self, path: Path, content: bytes) -> None:
        """At no moment is an old file gone and the new one not there. The trash keeps the old."""
        if not path.exists():
            write_atomically(path, content)
            return self.added(path)
        (folder := self.history.bin()).mkdir(parents=True)
        write_atomically(folder / path.name, content)
        return self.swap(folder / path.name, path)

    def swap(self, spare: Path, path: Path) -> None:
        kept = self.history.bin() / path.name
        _copy(path, kept)
        _rename(spare, path)
        self.steps.append(_Swapped(kept, path, stamp(path)))

    def make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            try:
                folder.mkdir(parents=True)
            except OSError as error:
                raise EdgeNsvmError(f"{folder}: cannot make it: {error.strerror}") from error
            self.steps.append(_Folder(folder, made=True))

    def remove_folder(self, folder: Path) -> None:
        folder.rmdir()
        self.steps.append(_Folder(folder, made=False))

    def set(self, get: Callable[[], Value], put: Callable[[Value], object], value: Value) -> None:
        """For whatever is not a file among the photos."""
        if (before := get()) != value:
            put(value)
            self.steps.append(_Set(get, put, before, value))

    def _move_folder(self, origin: Path, place: Path) -> Path:
        alike = (each for each in place.parent.glob("*") if each != origin and each.is_dir())
        if twin := next((e for e in alike if e.name.casefold() == place.name.casefold()), None):
            for child in sorted(origin.iterdir()):
                self.move(child, twin / child.name)
            self.remove_folder(origin)
            self.history.follow(origin, twin)
            return twin
        _rename(origin, place)
        self.history.follow(origin, place)
        self.history.folder_moved(origin, place)
        self.steps.append(_Moved(origin, place, None, ()))
        return place


class History:
    """`folder_moved` hears of each folder's move. The caller lets in one thread at a time."""

    def __init__(self, trash: Path, folder_moved: Callable[[Path, Path], None]) -> None:
        self._trash, self.folder_moved = trash, folder_moved
        self.done: list[Change] = []
        self.undone: list[Change] = []
        # A page may outlive this process, and must not name a change of the next one.
        self._ids = itertools.count(time.time_ns() // 1000)

    def bin(self) -> Path:
        """A folder in the trash that nothing else uses. It is not made."""
        return free_path(self._trash / f"{datetime.now(UTC):%Y%m%dT%H%M%S-%f}Z")

    @contextmanager
    def change(self, author: Author, summary: str) -> Iterator[Change]:
        change = Change(self, next(self._ids), author, summary)
        with self._whole(change, self.done):
            yield change
        if not change.steps:
            return
        self.undone = [each for each in self.undone if each.author.tab != author.tab]
        if author.step and (begun := find(self.done, author)):
            begun.steps += change.steps
            begun.photos, begun.summary = begun.photos + change.photos, summary
        else:
            self.done = [*self.done[1 - _KEPT :], change]

    def turn(self, author: Author, id: int | None = None, *, again: bool = False) -> None:
        """Undo the change with that id or step, or the tab's last. With `again`, redo it."""
        source, target = (self.undone, self.done) if again else (self.done, self.undone)
        if not (change := find(source, author, id)):
            raise EdgeNsvmError(f"there is nothing to {'redo' if again else 'undo'}")
        opposite = replace(change, steps=[])
        try:
            with self._whole(opposite, target):
                self._revert(change, opposite)
                if not opposite.steps:
                    raise Overtaken()
        except Overtaken:
            source.remove(change)
            raise
        source.remove(change)
        target.append(opposite)

    def clear(self) -> None:
        self.done, self.undone = [], []

    def follow(self, before: Path, after: Path) -> None:
        """Tabs undo in any order, so every change's paths keep up with a folder that moves."""
        for change in (*self.done, *self.undone):
            for step in change.steps:
                for name, path in vars(step).items():
                    inside = isinstance(path, Path) and before in path.parents
                    if inside or (name, path) == ("place", before):
                        setattr(step, name, after / path.relative_to(before))

    @contextmanager
    def _whole(self, change: Change, unfinished: list[Change]) -> Iterator[None]:
        """A change that fails half way is taken back. If that fails too, it is listed."""
        try:
            yield
        except Exception:
            try:
                self._revert(change, replace(change, steps=[]))
            except (EdgeNsvmError, OSError):
                unfinished.append(change)
            raise

    def _revert(self, change: Change, opposite: Change) -> None:
        for step in reversed(change.steps):
            paths = [each for each in vars(step).values() if isinstance(each, Path)]
            step.revert(opposite)
            for path in paths:
                with suppress(OSError):
                    for folder in path.parents:
                        if folder.is_relative_to(self._trash):
                            folder.rmdir()


def find(changes: Sequence[Change], author: Author, id: int | None = None) -> Change | None:
    """The tab's last, of those that have the step and the id, if any are given."""
    own = (each for each in reversed(changes) if each.author.tab == author.tab)
    return next((c for c in own if author.step in ("", c.author.step) and id in (None, c.id)), None)


def free_path(path: Path, is_taken: Callable[[Path], bool] = os.path.lexists) -> Path:
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(itertools.filterfalse(is_taken, itertools.chain([path], others)))


def _rename(origin: Path, place: Path) -> None:
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        origin.rename(place)
    except OSError as error:
        if error.errno != errno.EXDEV or origin.is_dir():
            raise EdgeNsvmError(f"{origin}: cannot move it: {error.strerror}") from error
        _copy(origin, place)
        origin.unlink()


def _copy(origin: Path, place: Path) -> None:
    """With its time, by which a change knows its files."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with replacing(place) as draft:
        shutil.copyfile(origin, draft)
        os.utime(draft, ns=(origin.stat().st_atime_ns, origin.stat().st_mtime_ns))
