"""A file as the readers see it, and what it says of one photo."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias
from xml.etree import ElementTree

from edge_nsvm.training.data.annotations.class_lists import ClassLists
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.index import Index
from edge_nsvm.training.data.part_names import is_only_a_part, part_of
from edge_nsvm.training.data.text import MAX_TEXT_BYTES, number, read_text

Table: TypeAlias = list[list[str]]
SHARES = (1, 1)
UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}(-|__)")
"""What Label Studio puts before a photo's name."""

csv.field_size_limit(MAX_TEXT_BYTES)  # Label Studio puts all of a photo's marks in one cell.


@dataclass(frozen=True)
class Entry:
    source: Path
    names: Sequence[str]
    """What the photo may be called, the likeliest first."""
    marks: Sequence[Mark] | None = ()
    """None where the tool says that nobody has marked the photo yet."""
    size: tuple[Any, Any] = (None, None)
    """The photo's width and height in the marks' units. Without them, those are its pixels."""
    tags: Sequence[str] = ()
    """Labels of the whole photo."""
    part: str = ""
    sure: bool = True
    """False for a table's column that no heading calls labels."""

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) and name for name in self.names):
            raise ValueError("a photo in it has no file name")
        object.__setattr__(self, "size", tuple(number(side or 0) for side in self.size))

    @property
    def is_sidecar(self) -> bool:
        return self.source.stem in self.names

    def stated_part(self, plainly: bool = False) -> str:
        """By the entry or by its file's name. `plainly` takes `val`, but not `instances_val`."""
        named = (is_only_a_part if plainly else part_of)(self.source.stem) and not self.is_sidecar
        return self.part if part_of(self.part) else self.source.stem if named else ""


@dataclass(frozen=True)
class Document:
    """Each form is parsed once, and is empty for a file whose suffix is another form's."""

    path: Path
    index: Index
    class_lists: ClassLists

    @cached_property
    def json(self) -> Any:
        if self.path.suffix.lower() == ".jsonl":
            return [json.loads(line) for line in read_text(self.path).split("\n") if line.strip()]
        labels = self.path.suffix == ".labels" and self.path.stem != "_darknet"
        is_json = labels or self.path.suffix.lower() == ".json"
        return json.loads(read_text(self.path)) if is_json else None

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and self.json.keys() >= set(keys)

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        listed = isinstance(self.json, list) and all(isinstance(each, dict) for each in self.json)
        return self.json if listed else []

    @cached_property
    def xml(self) -> ElementTree.Element:
        is_xml = self.path.suffix.lower() == ".xml"
        return ElementTree.fromstring(self.path.read_bytes().lstrip() if is_xml else "<none/>")

    @cached_property
    def lines(self) -> list[str]:
        return read_text(self.path).splitlines() if self.path.suffix.lower() == ".txt" else []

    @cached_property
    def tables(self) -> list[Table]:
        """One for each delimiter that it may have."""
        is_table = self.path.suffix.lower() in (".csv", ".tsv")
        return self.split_by(",;\t") if is_table else []

    def split_by(self, delimiters: str) -> list[Table]:
        text = read_text(self.path).replace("\0", "")
        used = [each for each in delimiters if each in text]
        readers = (csv.reader(io.StringIO(text), delimiter=d, skipinitialspace=True) for d in used)
        return [[[cell.strip() for cell in row] for row in rows] for rows in readers]

    def sidecar_names(self, written: str | None = None) -> list[str]:
        """Its own name, then the one in it, unless that is another sidecar's and so is stale."""
        stem = PureWindowsPath(written := (written or "").strip()).stem
        stale = not stem or (stem != self.path.stem and self.path.with_stem(stem).exists())
        names = [self.path.stem, UPLOAD_PREFIX.sub("", self.path.stem), "" if stale else written]
        return list(filter(None, dict.fromkeys(names)))
