"""The zones file, as the page edits it. An editor or another tab may change it meanwhile."""

import itertools
import re
import threading
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing
from edge_nsvm.common.toml_file import read_toml
from edge_nsvm.training.teach.shelves import stamp
from edge_nsvm.zones import Zone, read_zones
from edge_nsvm.zones.editing import edit_table
from edge_nsvm.zones.reference import ReferenceFile, places_of


class ZoneFile:
    """`changed` hears of every change of `zones`. With nothing in it, there is no file."""

    def __init__(self, path: Path, changed: Callable[[], None]) -> None:
        self.path, self._changed = path, changed
        self._turn = threading.RLock()
        self._stamp = stamp(path)
        self.zones = _read(path)
        self.fault = ""
        """Why the file cannot be read. `zones` are then the last good ones."""

    def refresh(self) -> None:
        with self._turn:
            if (now := stamp(self.path)) == self._stamp:
                return
            self._stamp, self.fault = now, ""
            try:
                self.zones = _read(self.path)
            except EdgeNsvmError as error:
                self.fault = str(error)
            self._changed()

    def text(self) -> str:
        self.refresh()
        if self.fault:
            raise EdgeNsvmError(f"{self.fault}. Mend that file first")
        return self.path.read_bytes().decode("utf-8-sig") if self.path.exists() else ""

    def write(self, text: str) -> None:
        """Only what `run` would take."""
        with self._turn:
            if not text.strip():
                self.path.unlink(missing_ok=True)
            else:
                with replacing(self.path) as draft:
                    draft.write_bytes(text.encode())
                    try:
                        _read(draft)
                    except EdgeNsvmError as error:
                        raise EdgeNsvmError(str(error).removeprefix(f"{draft}: ")) from error
            reference = ReferenceFile.beside(self.path)
            if self.zones and (kept := reference.read(self.zones)):
                # The page writes zones where they lie on the reference, however many it changes.
                reference.write(replace(kept, places=places_of(_read(self.path))))
            self._stamp = (-1, -1)  # Two edits may fall within one tick of the clock.
            self.refresh()

    def edited(self, old: str | None, new: Sequence[dict[str, Any]], stem: str = "") -> str:
        """The text, with the `new` zones in the place of the `old` one, whose model they take.

        Those without a name are numbered, after `stem` if there is one.
        """
        text, names = self.text(), [zone.name for zone in self.zones]
        if old is not None and old not in names:
            raise EdgeNsvmError("that zone is no longer there")
        place = None if old is None else names.index(old)
        kept = {} if place is None else tomllib.loads(text)["zone"][place]
        numbered = _numbered([name for name in names if name != old], stem)
        tables = [
            {"name": each.get("name") or next(numbered), "model": kept.get("model")}
            | ({"corners": each["corners"], "crop": None} if "corners" in each else {})
            for each in new
        ]
        return edit_table(text, "zone", place, tables)


def _read(path: Path) -> tuple[Zone, ...]:
    return read_zones(path) if path.exists() and any(read_toml(path, "[[zone]]").values()) else ()


def _numbered(taken: Sequence[str], stem: str) -> Iterator[str]:
    """`bay 7` starts there, `bay` at the first free `bay 1`, and nothing after the last number."""
    last = (name for name in reversed(taken) if re.search("[0-9]$", name))
    first = stem or next(last, "zone")
    match = re.fullmatch(r"(.*?)([0-9]{1,6})", first)
    start, digits = match.groups() if match else (f"{first} ", "1")
    names = (f"{start}{number:0{len(digits)}}" for number in itertools.count(int(digits)))
    return itertools.filterfalse(set(taken).__contains__, names)
