"""The zones file, as the page edits it. An editor or another tab may change it meanwhile."""

import itertools
import re
import threading
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing
from edge_nsvm.common.toml_file import read_toml
from edge_nsvm.training.teach.shelves import stamp
from edge_nsvm.zones import Zone, read_plan
from edge_nsvm.zones.editing import edit_table
from edge_nsvm.zones.readings import Plan
from edge_nsvm.zones.reference import ReferenceFile, places_of

KINDS = "zone", "line", "number", "alert"

Table: TypeAlias = dict[str, Any]


class ZoneFile:
    """`changed` hears of every change of `plan`. With nothing in it, there is no file."""

    def __init__(self, path: Path, changed: Callable[[], None]) -> None:
        self.path, self._changed = path, changed
        self._turn = threading.RLock()
        self._stamp = stamp(path)
        self.plan = _read(path)
        self.fault = ""
        """Why the file cannot be read. `plan` is then the last good one."""

    @property
    def zones(self) -> tuple[Zone, ...]:
        return self.plan.zones

    def refresh(self) -> None:
        with self._turn:
            if (now := stamp(self.path)) == self._stamp:
                return
            self._stamp, self.fault = now, ""
            try:
                self.plan = _read(self.path)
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
            if kept := reference.read(self.zones):
                # The page writes zones where they lie on the reference, however many it changes.
                reference.write(replace(kept, places=places_of(_read(self.path).zones)))
            self._stamp = (-1, -1)  # Two edits may fall within one tick of the clock.
            self.refresh()

    def described(self) -> tuple[Plan, dict[str, list[Table]]]:
        """With its tables by kind: as they are written, but named as the plan has them."""
        with self._turn:
            written, plan = tomllib.loads(self.text()), self.plan
        names = plan.names | {"zone": [zone.name for zone in plan.zones]}
        return plan, {
            kind: [t | {"name": n} for t, n in zip(written.get(kind, ()), names[kind], strict=True)]
            for kind in KINDS
        }

    def edited(self, kind: str, old: str | None, new: Sequence[Table], stem: str = "") -> str:
        """The text, with the `new` tables in the place of the `old` one, whose model they take.

        Those without a name are numbered, after `stem` if there is one.
        """
        tables = self.described()[1][kind]
        names = [table["name"] for table in tables]
        if old is not None and old not in names:
            raise EdgeNsvmError(f"that {kind} is no longer there")
        place = None if old is None else names.index(old)
        kept = {} if place is None else tables[place]
        numbered = _numbered([name for name in names if name != old], stem, kind)
        # A key has one spelling, and a zone one shape.
        gone = {key: None for key in kept if "_" in key}
        new = [
            {"name": each.get("name") or next(numbered)}
            | each
            | {"model": kept.get("model")}
            | gone
            | ({"crop": None} if "corners" in each else {})
            for each in new
        ]
        text = edit_table(self.text(), kind, place, new)
        renamed = old is not None and len(new) == 1 and new[0]["name"] != old
        return self._pointed(text, kind, str(old), str(new[0]["name"])) if renamed else text

    def _pointed(self, text: str, kind: str, old: str, new: str) -> str:
        """Numbers and alerts follow what they name."""
        for place, number in enumerate(self.plan.numbers):
            if kind == "zone" and old in number.zones:
                zones = [new if zone == old else zone for zone in number.zones]
                text = edit_table(text, "number", place, [{"zones": zones}])
        for place, alert in enumerate(self.plan.alerts):
            if (kind, old) in (("zone", alert.zone), ("number", alert.number)):
                text = edit_table(text, "alert", place, [{kind: new}])
        return text


def _read(path: Path) -> Plan:
    """A file of comments alone has nothing in it yet."""
    has_tables = path.exists() and any(read_toml(path, "[[zone]]").values())
    return read_plan(path) if has_tables else Plan()


def _numbered(taken: Sequence[str], stem: str, kind: str) -> Iterator[str]:
    """`bay 7` starts there, `bay` at the first free `bay 1`, and nothing after the last number."""
    last = (name for name in reversed(taken) if re.search("[0-9]$", name))
    first = stem or next(last, kind)
    match = re.fullmatch(r"(.*?)([0-9]{1,6})", first)
    start, digits = match.groups() if match else (f"{first} ", "1")
    names = (f"{start}{number:0{len(digits)}}" for number in itertools.count(int(digits)))
    return itertools.filterfalse(set(taken).__contains__, names)
