"""Labels that are kept in a file, or in the photos' own names, and not as folders."""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.models.machine import MAX_CLASSES
from edge_nsvm.pictures.folders import composed
from edge_nsvm.training.data.lists import read_text
from edge_nsvm.training.data.parts import part_of

Table: TypeAlias = list[list[str]]

_MAX_FILE_BYTES = 32 << 20
_MOST_COLUMNS = MAX_CLASSES + 100
_LABEL_COLUMNS = (
    "label",
    "labels",
    "class name",
    "class",
    "classes",
    "category",
    "target",
    "choice",
)
_PART_COLUMNS = ("split", "set", "subset", "part", "data set", "dataset", "usage")
NO_LABEL = ("", "unlabeled", "unlabelled")
_NAMED_PHOTO = re.compile(r"(.+)-!-\d+|([^\W\d][^.\d]*)\.(?!rf\.).+")
"""The stems `glass-!-3` of a Teachable Machine project, and `cat.3` of Kaggle and Edge Impulse."""
_NUMBERED_PHOTO = re.compile(r"([^\W\d_]{2}\D*?)[ _-]*\(?\d+\)?")
"""The stems `glass_3`, `glass3`, and `glass (3)` as Windows renames many files at once."""
_CAMERA_NAME = re.compile(
    r"_?(mv)?im(g|age)|dsc|pxl|dji|gopr|pic(t|ture)?\b|photo|frame|capture|snap|screen", re.I
)
_LIST_NAME = re.compile(
    r"(train|test|val|valid|labels?|annotations)([_-]?(list|labels?|annotations))?\.(txt|jsonl?)"
)
"""Other text and JSON files lie beside photos by the thousand."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    name: str
    photo: Path | None
    labels: tuple[str, ...]
    part: str
    """A name such as `train` or `valid`, or empty."""


@dataclass(frozen=True)
class LabelFile:
    path: Path
    rows: list[Row]
    headed: bool
    """Whether a heading says that its column holds labels."""


class PhotoIndex:
    """Finds a photo as tables name it: by any end of its path, in any case, with no suffix too."""

    def __init__(self, photos: Iterable[Path]) -> None:
        self._photos: dict[tuple[str, ...], Path | None] = {}
        for photo in photos:
            *folders, name = _path_parts(str(photo))[-4:]
            for last in {name, name.rpartition(".")[0] or name}:
                for start in range(len(folders) + 1):
                    key = (*folders[start:], last)
                    self._photos[key] = None if key in self._photos else photo

    def find(self, name: str) -> Path | None:
        parts = _path_parts(name)[-4:]
        keys = (parts[start:] for start in range(len(parts)))
        return next((self._photos[key] for key in keys if key in self._photos), None)


def is_label_file(path: Path) -> bool:
    name = path.name.lower()
    named = name in ("info.labels", "metadata.jsonl") or _LIST_NAME.fullmatch(name)
    return path.suffix.lower() in (".csv", ".tsv") or bool(named)


def read_label_file(path: Path, photos: PhotoIndex) -> LabelFile | None:
    """None if it names none of the photos, or gives no labels."""
    note_inputs([path])
    text = read_text(path, _MAX_FILE_BYTES)
    delimiters = ",;\t " if path.suffix.lower() == ".txt" else ",;\t"
    try:
        if read_json := _JSON_TABLES.get(path.suffix.lower()):
            tables = [read_json(text)]
        else:
            tables = [_table(text, delimiter) for delimiter in delimiters if delimiter in text]
    except (csv.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise EdgeNsvmError(f"{path}: cannot read the labels: {error}") from error
    # Whichever delimiter and column name the most photos are the right ones.
    choices = [
        (len({photos.find(cell) for cell in set(cells)} - {None}), -column, number)
        for number, table in enumerate(tables)
        if table and len(table[0]) > 1
        for column, cells in enumerate(zip(*table, strict=True))
    ]
    found, column, number = max(choices, default=(0, 0, 0))
    return _label_file(path, tables[number], -column, photos) if found else None


def labels_by_photo(file: LabelFile, rows: Sequence[Row]) -> dict[Path, str]:
    """The photos that have one label. All other rows are named."""
    labels: dict[Path, set[str]] = {}
    for row in rows:
        if row.photo:
            labels.setdefault(row.photo, set()).update(row.labels)
    for cause, names in {
        "are missing, or share their name": [row.name for row in rows if not row.photo],
        "have no label": [photo.name for photo, given in labels.items() if not given],
        "have several labels": [photo.name for photo, given in labels.items() if len(given) > 1],
    }.items():
        if names:
            _log.warning(
                "Skipped %d photos of %s that %s, such as %s",
                len(names),
                file.path,
                cause,
                names[0],
            )
    return {photo: min(given) for photo, given in labels.items() if len(given) == 1}


def labels_in_names(photos: Sequence[Path], numbered: bool) -> dict[Path, str]:
    """Empty unless every photo's name starts with a class, of two or more.

    `numbered` allows `jar_1`, as the photos within one class may well be named too.
    """
    labels = {}
    for photo in photos:
        stem = composed(photo.stem)
        if match := _NAMED_PHOTO.fullmatch(stem):
            labels[photo] = match[1] or match[2]
        elif (
            numbered
            and (match := _NUMBERED_PHOTO.fullmatch(stem))
            and not (_CAMERA_NAME.match(match[1]) or part_of(match[1]))
        ):
            labels[photo] = match[1]
        else:
            return {}
    counts = Counter(labels.values())
    return labels if len(counts) > 1 and len(labels) >= 2 * len(counts) else {}


def _table(text: str, delimiter: str) -> Table:
    """The rows that are not blank, all of one length."""
    lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [[composed(cell).replace("\0", "").strip() for cell in line] for line in lines]
    width = min(max(map(len, rows)), _MOST_COLUMNS)
    return [(row + [""] * width)[:width] for row in rows if any(row)]


def _edge_impulse_table(text: str) -> Table:
    return [["path", "label", "split"]] + [
        [
            str(file["path"]),
            composed(str(file["label"].get("label", ""))),
            str(file.get("category")),
        ]
        for file in json.loads(text)["files"]
    ]


def _json_table(text: str) -> Table:
    """From `{photo: label}`, or from a list of records."""
    found = json.loads(text)
    if isinstance(found, dict):
        found = [{"path": name, "label": label} for name, label in found.items()]
    return _records_table(found)


def _json_lines_table(text: str) -> Table:
    return _records_table([json.loads(line) for line in text.split("\n") if line.strip()])


def _records_table(records: Sequence[dict[str, object]]) -> Table:
    """Empty unless a key names the labels: other records hold captions, or boxes."""

    def cell(value: object) -> str:
        return composed(str(value)) if isinstance(value, str | int) else ""

    keys = list(dict.fromkeys(key for record in records for key in record))[:_MOST_COLUMNS]
    if not any(_title(key) in _LABEL_COLUMNS for key in keys):
        return []
    return [keys, *([cell(record.get(key)) for key in keys] for record in records)]


_JSON_TABLES = {".labels": _edge_impulse_table, ".json": _json_table, ".jsonl": _json_lines_table}


def _title(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", heading.lower()).strip()


def _label_file(path: Path, table: Table, column: int, photos: PhotoIndex) -> LabelFile | None:
    first = next(number for number, row in enumerate(table) if photos.find(row[column]))
    # A title above the headings fills one cell, and a missing photo's name has a dot or a digit.
    above = [n for n, row in enumerate(table[:first]) if sum(map(bool, row)) > 1]
    headed = [n for n in above if set(map(str.lower, table[n])) & set(_LABEL_COLUMNS)]
    headed = headed or [n for n in above if not re.search(r"[.\d]", table[n][column])]
    start = (
        max(headed, key=lambda n: sum(map(bool, table[n]))) + 1
        if headed
        else min(above, default=first)
    )
    header = table[start - 1] if headed else [""] * len(table[0])
    body = [row for row in table[start:] if row[column] and row != header]
    titles = list(map(_title, header))
    found = [row for row in body if photos.find(row[column])]
    values = {n: [row[n] for row in found] for n in range(len(header)) if n != column}
    values = {n: cells for n, cells in values.items() if any(cells)}
    splits = [n for n in values if titles[n] in _PART_COLUMNS and any(map(part_of, values[n]))]
    if not headed and len(values) > 1:
        splits = [n for n in values if all(map(part_of, values[n]))][:1]
    # pandas numbers the rows in a column with no heading.
    others = [n for n in values if n not in splits and (header[n] or not headed)]
    named = [n for title in _LABEL_COLUMNS for n in others if titles[n] == title][:1]
    flags = [n for n in others if headed and _are_flags(values[n])]
    one_hot = len(flags) > 1 and not named
    if not others:
        return None
    if not (named or one_hot or len(others) == 1):
        raise EdgeNsvmError(
            f"{path}: cannot tell which column holds the classes. Give it the heading 'label'"
            + (f". The headings are: {', '.join(filter(None, header))}" if headed else "")
        )

    def read(row: list[str]) -> Row:
        if one_hot:
            if photos.find(row[column]) and (odd := [n for n in flags if _flag(row[n]) is None]):
                raise EdgeNsvmError(
                    f"{path}: {row[column]} has '{row[odd[0]]}' under {header[odd[0]]}, not 0 or 1"
                )
            labels = [header[n] for n in flags if _flag(row[n])]
        else:
            labels = [row[(named or others)[0]]]
        hints = [*(row[n] for n in splits), *_path_parts(row[column])[:-1][:1], path.stem]
        return Row(
            row[column],
            photos.find(row[column]),
            tuple(label for label in labels if label.lower() not in NO_LABEL),
            next((hint for hint in hints if part_of(hint) and hint not in labels), ""),
        )

    return LabelFile(path, [read(row) for row in body], bool(named) or one_hot)


def _flag(cell: str) -> bool | None:
    """A cell of a one-hot column."""
    try:
        return {0.0: False, 1.0: True}.get(float(cell or 0))
    except ValueError:
        return {"false": False, "true": True}.get(cell.lower())


def _are_flags(cells: Sequence[str]) -> bool:
    """Nearly all, so that one mistyped cell is named as such."""
    return sum(_flag(cell) is not None for cell in cells if cell) > 0.7 * sum(map(bool, cells))


def _path_parts(name: str) -> tuple[str, ...]:
    return tuple(p for p in re.split(r"[/\\]", composed(name).casefold()) if p not in ("", "."))
