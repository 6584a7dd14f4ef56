"""Changes to the folders, each a list of moves, which the tab that made them can take back."""

import errno
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically


@dataclass(frozen=True)
class Author:
    tab: str = ""
    step: str = ""
    """Requests that name the same step, such as a held button's, are undone together."""


ANYONE = Author()


@dataclass(eq=False)
class Change:
    author: Author
    summary: str
    """With `{photos}` for their number, if there are any."""
    mover: Callable[[Path, Path], Path]
    photos: int = 0
    moves: list[tuple[Path, Path]] = field(default_factory=list)
    revert: Callable[[], None] | None = None
    """Undoes what is not a move."""

    def move(self, origin: Path, place: Path) -> Path:
        """Returns where it went: beside `place`, if that is taken."""
        self.moves.append((origin, place := self.mover(origin, place)))
        return place

    def added(self, path: Path, trash: Path) -> None:
        """A new file counts as having come from the trash."""
        self.moves.append((trash / path.parent.name / path.name, path))


class History:
    """`folder_moved` hears of each folder's move. The caller lets in one thread at a time."""

    def __init__(self, trash: Path, folder_moved: Callable[[Path, Path], None]) -> None:
        self._trash, self._folder_moved = trash, folder_moved
        self._changes: list[Change] = []

    def last(self, tab: str) -> str | None:
        """What `undo` would take back."""
        if change := self._last(Author(tab)):
            count = f"{change.photos} photo{'s' * (change.photos != 1)}"
            return change.summary.replace("{photos}", count, change.photos > 0)
        return None

    @contextmanager
    def change(self, author: Author, summary: str) -> Iterator[Change]:
        """If it fails half way, what was done can still be undone."""
        begun = self._last(author) if author.step else None
        change = begun or Change(author, summary, self._move)
        try:
            yield change
        finally:
            if not begun and (change.moves or change.revert):
                self._changes.append(change)

    def undo(self, author: Author) -> None:
        """Take back the tab's last change, or the step that `author` names."""
        if not (change := self._last(author)):
            raise EdgeNsvmError("there is nothing to undo")
        undone = False
        while change.moves:
            origin, place = change.moves[-1]
            if os.path.lexists(place):
                self._move(place, origin)
                undone = True
            change.moves.pop()
            with suppress(OSError):
                for folder in place.parents:
                    if folder.is_relative_to(self._trash):
                        folder.rmdir()
        self._changes.remove(change)
        if change.revert:
            change.revert()
        elif not undone:
            raise EdgeNsvmError("that cannot be undone: another tab or program has changed it")

    def clear(self) -> None:
        self._changes.clear()

    def _last(self, author: Author) -> Change | None:
        for change in reversed(self._changes):
            if change.author.tab == author.tab and author.step in ("", change.author.step):
                return change
        return None

    def _move(self, origin: Path, place: Path) -> Path:
        place = free_path(place)
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            origin.rename(place)
        except OSError as error:
            if error.errno != errno.EXDEV or origin.is_dir():
                raise EdgeNsvmError(f"{origin}: cannot move it: {error.strerror}") from error
            write_atomically(place, origin.read_bytes())
            origin.unlink()
        if place.is_dir():
            self._follow(origin, place)
        return place

    def _follow(self, before: Path, after: Path) -> None:
        """Tabs undo in any order, so every change's paths keep up with a folder that moves."""

        def inside(path: Path) -> Path:
            return after / path.relative_to(before) if before in path.parents else path

        for change in self._changes:
            change.moves[:] = [
                (inside(origin), after if place == before else inside(place))
                for origin, place in change.moves
            ]
        self._folder_moved(before, after)


def free_path(path: Path, is_taken: Callable[[Path], bool] = os.path.lexists) -> Path:
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(itertools.filterfalse(is_taken, itertools.chain([path], others)))
