"""A table or a list that gives each photo a label, as people and tools write them."""

import re
from collections.abc import Iterator, Sequence

from edge_nsvm.models.machine import MAX_CLASSES
from edge_nsvm.training.data.annotations.document import Document, Entry, Table
from edge_nsvm.training.data.part_names import part_of

_MOST_COLUMNS = MAX_CLASSES + 100
_LABELS = ("label", "labels", "class name", "class", "classes", "category", "target", "choice")
_PARTS = ("split", "set", "subset", "part", "data set", "dataset", "usage")
_LIST_NAME = re.compile(
    r"(train|test|val|valid|labels?|annotations|metadata)([_-]?(list|labels?|annotations))?"
)
"""Other text and JSON files hold notes, captions and settings."""


def read(file: Document) -> Iterator[Entry]:
    tables = file.tables
    if not tables and _LIST_NAME.fullmatch(file.path.stem.lower()):
        tables = file.split_by(",;\t ") if file.lines else [_of_json(file)]
    tables = [_padded(table) for table in tables if table]
    # Whichever delimiter and column name the most photos are the right ones.
    choices = [
        (sum(map(file.index.has, set(cells))), -column, place)
        for place, table in enumerate(tables)
        if table and len(table[0]) > 1
        for column, cells in enumerate(zip(*table, strict=True))
    ]
    found, column, place = max(choices, default=(0, 0, 0))
    # A competition's sample submission looks like labels, and is made up.
    if found and "submission" not in file.path.name.lower():
        yield from _entries(file, tables[place], -column)


def _padded(rows: Table) -> Table:
    width = min(max(map(len, rows)), _MOST_COLUMNS)
    return [(row + [""] * width)[:width] for row in rows if any(row)]


def _of_json(file: Document) -> Table:
    """From `{photo: label}`, or from records with a key for the labels."""
    pairs = file.json.items() if file.has_keys() else ()
    records = file.records or [{"path": name, "label": label} for name, label in pairs]
    keys = list(dict.fromkeys(key for record in records for key in record))[:_MOST_COLUMNS]
    rows = ([str(c) if isinstance(c, str | int) else "" for c in map(r.get, keys)] for r in records)
    return [keys, *rows] if set(map(_title, keys)) & set(_LABELS) else []


def _title(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", heading.lower()).strip()


def _entries(file: Document, table: Table, column: int) -> Iterator[Entry]:
    header, body = _headed(file, table, column)
    titles, headed = list(map(_title, header)), any(header)
    found = [row for row in body if file.index.has(row[column])]
    values = {n: [row[n] for row in found] for n in range(len(header)) if n != column}
    values = {n: cells for n, cells in values.items() if any(cells)}
    splits = [n for n in values if titles[n] in _PARTS and any(map(part_of, values[n]))]
    if not headed and len(values) > 1:
        splits = [n for n in values if all(map(part_of, values[n]))][:1]
    # pandas numbers the rows in a column with no heading.
    others = [n for n in values if n not in splits and (header[n] or not headed)]
    named = [n for title in _LABELS for n in others if titles[n] == title][:1]
    flags = [n for n in others if headed and _are_flags(values[n])]
    one_hot = len(flags) > 1 and not named
    if len(others) > 1 and not (named or one_hot):
        raise ValueError(
            "cannot tell which column holds the classes. Give it the heading 'label'"
            + (f". The headings are: {', '.join(filter(None, header))}" if headed else "")
        )
    for row in found if one_hot else ():
        if odd := [n for n in flags if _flag(row[n]) is None]:
            raise ValueError(
                f"{row[column]} has '{row[odd[0]]}' under {header[odd[0]]}, not 0 or 1"
            )
    for row in body if others or splits else ():
        tags = [header[n] for n in flags if _flag(row[n])] if one_hot else []
        for cell in () if one_hot else (row[n] for n in named or others):
            # makesense.ai writes `[glass,paper]`.
            tags = cell[1:-1].split(",") if re.fullmatch(r"\[.*\]", cell) else [cell]
        part, sure = row[splits[0]] if splits else "", bool(named) or one_hot
        yield Entry(file.path, [row[column]], tags=tags, part=part, sure=sure)


def _headed(file: Document, table: Table, column: int) -> tuple[list[str], Table]:
    """The headings, which may be blank, and the rows below them."""
    first = next(n for n, row in enumerate(table) if file.index.has(row[column]))
    # A title above the headings fills one cell, and a missing photo's name has a dot or a digit.
    above = [n for n, row in enumerate(table[:first]) if sum(map(bool, row)) > 1]
    heads = [n for n in above if set(map(str.lower, table[n])) & set(_LABELS)]
    heads = heads or [n for n in above if not re.search(r"[.\d]", table[n][column])]
    start = max(heads, key=lambda n: sum(map(bool, table[n])), default=min(above, default=first))
    header = table[start] if heads else [""] * len(table[0])
    return header, [row for row in table[start:] if row[column] and row != header]


def _flag(cell: str) -> bool | None:
    """A cell of a one-hot column."""
    try:
        return {0.0: False, 1.0: True}.get(float(cell or 0))
    except ValueError:
        return {"false": False, "true": True}.get(cell.lower())


def _are_flags(cells: Sequence[str]) -> bool:
    """Nearly all, so that one mistyped cell is named as such."""
    return sum(_flag(cell) is not None for cell in cells if cell) > 0.7 * sum(map(bool, cells))
