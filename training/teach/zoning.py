"""The zones file, as the page edits it. An editor or another tab may change it meanwhile."""

import itertools
import re
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.training.teach.shelves import stamp
from edge_nsvm.zones import Zone, read_zones, write_zones
from edge_nsvm.zones.zone import Corners


class ZoneFile:
    """`changed` hears of every change of `zones`. With no zones there is no file."""

    def __init__(self, path: Path, changed: Callable[[], None]) -> None:
        self.path, self._changed = path, changed
        self._turn = threading.RLock()
        self._stamp = stamp(path)
        self.zones = read_zones(path) if path.exists() else ()
        self.fault = ""
        """Why the file cannot be read. `zones` are then the last good ones."""

    def refresh(self) -> None:
        with self._turn:
            if (now := stamp(self.path)) == self._stamp:
                return
            self._stamp, self.fault = now, ""
            try:
                self.zones = read_zones(self.path) if self.path.exists() else ()
            except EdgeNsvmError as error:
                self.fault = as_text(str(error))
            self._changed()

    def edit(
        self, old: Collection[str], new: Sequence[tuple[str, Corners]]
    ) -> tuple[str, Callable[[], None]]:
        """Put `new` zones in the place of the `old`, numbering those without a name.

        Returns what was done, and a function that undoes it.
        """
        with self._turn:
            self.refresh()
            removed = [zone for zone in self.zones if zone.name in old]
            if len(removed) != len(old):
                raise EdgeNsvmError("that zone is no longer there")
            kept = [zone.name for zone in self.zones if zone.name not in old]
            names = _numbered([*kept, *(name for name, _ in new if name)])
            added = [Zone(name or next(names), corners) for name, corners in new]
            if removed:
                added = [replace(zone, model=removed[0].model) for zone in added]
            place = self.zones.index(removed[0]) if removed else len(self.zones)
            self._swap(removed, added, place)
        return _summary(removed, added), lambda: self._swap(added, removed, place)

    def _swap(self, old: Sequence[Zone], new: Sequence[Zone], place: int) -> None:
        with self._turn:
            self.refresh()
            if self.fault:
                raise EdgeNsvmError(f"{self.fault}. Mend that file first")
            if not (gone := set(old)) <= set(self.zones):
                raise EdgeNsvmError("another tab or program has changed those zones")
            zones = [zone for zone in self.zones if zone not in gone]
            zones[place:place] = new
            if zones:
                write_zones(zones, self.path)
            else:
                self.path.unlink(missing_ok=True)
            self.zones, self._stamp = tuple(zones), stamp(self.path)
            self._changed()


def _numbered(taken: Sequence[str]) -> Iterator[str]:
    """The names that follow the last one with a number: after `bay 7` comes `bay 8`."""
    numbered = (re.fullmatch(r"(.*?)([0-9]{1,6})", name) for name in reversed(taken))
    stem, last = match.groups() if (match := next(filter(None, numbered), None)) else ("zone ", "0")
    names = (f"{stem}{number:0{len(last)}}" for number in itertools.count(int(last) + 1))
    return itertools.filterfalse(set(taken).__contains__, names)


def _summary(removed: Sequence[Zone], added: Sequence[Zone]) -> str:
    def named(zones: Sequence[Zone]) -> str:
        return f"“{zones[0].name}”" if len(zones) == 1 else f"{len(zones)} zones"

    if not removed or not added:
        return f"{'Drew' if added else 'Deleted'} {named(added or removed)}"
    return f"Changed {named(removed)}" if len(added) == 1 else f"Laid out {named(added)}"
