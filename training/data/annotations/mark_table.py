"""A table with a row for each point or box, under headings that name the columns."""

import re
from collections.abc import Iterator, Mapping, Sequence

from edge_nsvm.training.data.annotations.document import SHARES, Document, Entry, Table
from edge_nsvm.training.data.annotations.marks import Mark

_HEADINGS = {
    "photo": ("filename", "image", "imagename", "imageid", "imagepath", "file", "photo", "path"),
    "label": ("label", "class", "classname", "labelname", "category", "name", "classid", "type"),
    "part": ("split", "set", "subset"),
    "x": ("xmin", "x1", "left", "x"),
    "y": ("ymin", "y1", "top", "y"),
    "right": ("xmax", "x2", "right"),
    "bottom": ("ymax", "y2", "bottom"),
    "cx": ("cx", "xcenter", "xcentre", "centerx", "centrex"),
    "cy": ("cy", "ycenter", "ycentre", "centery", "centrey"),
    "width": ("width", "w"),
    "height": ("height", "h"),
}


def read(file: Document) -> Iterator[Entry]:
    heads = ((table, n) for table in file.tables for n, row in enumerate(table) if _columns(row))
    if not (head := next(heads, None)):
        return
    table, start = head
    columns = _columns(table[start])
    _refuse_doubts(table[start], table[start + 1 :], columns)
    marks: dict[tuple[str, str], list[Mark]] = {}
    for line, row in enumerate(table[start + 1 :], start + 2):
        cells = {key: row[n] for key, n in columns.items() if n < len(row) and row[n]}
        if row == table[start] or not cells:
            continue
        try:
            found = marks.setdefault((cells["photo"], cells.get("part", "")), [])
            if cells.keys() & {"x", "y", "cx", "cy"}:
                found.append(_mark(cells["label"] if "label" in columns else "", cells))
        except (KeyError, ValueError) as error:
            cause = f"its {error} is empty" if isinstance(error, KeyError) else error
            raise ValueError(f"line {line}: {cause}") from error
    in_shares = all(max(m.centre) <= 1 for found in marks.values() for m in found)
    for (name, part), found in marks.items():
        yield Entry(file.path, [name], found, SHARES if in_shares else (0, 0), part=part)


def _refuse_doubts(header: Sequence[str], rows: Table, columns: Mapping[str, int]) -> None:
    cells = [
        {row[n] for row in rows if n < len(row)} - {"", title} for n, title in enumerate(header)
    ]
    numbers = [cell for key in columns.keys() - {"photo", "label"} for cell in cells[columns[key]]]
    pointed = [cell for cell in numbers if re.search("[.,]", cell)]
    if pointed and all(re.fullmatch(r"[1-9][.,]\d{3}", cell) for cell in pointed):
        raise ValueError(f"'{min(pointed)}' may be in thousands. Save it without separators")
    for n in set(range(len(header))) - set(columns.values()) if "label" not in columns else ():
        if len(cells[n]) > 1 and all(cell[0].isalpha() for cell in cells[n]):
            raise ValueError(f"give the column '{header[n]}' the heading 'label', or remove it")


def _columns(header: Sequence[str]) -> dict[str, int]:
    """Empty unless they give a photo and a place."""
    titles = [re.sub(r"\(.*\)|[\W_]+|bbox", "", title.lower()) for title in header]
    pairs = ((key, name) for key, names in _HEADINGS.items() for name in reversed(names))
    found = {key: titles.index(name) for key, name in pairs if name in titles}
    placed = found.keys() >= {"x", "y"} or found.keys() >= {"cx", "cy"}
    return found if placed and "photo" in found else {}


def _mark(label: str, cells: dict[str, str]) -> Mark:
    # Beside both corners, a width and a height are the photo's.
    if cells.keys() & {"right", "bottom"}:
        return Mark.around(label, [cells["x"], cells["right"]], [cells["y"], cells["bottom"]])
    size = cells.get("width", 0), cells.get("height", 0)
    if "cx" in cells:
        return Mark.centred(label, cells["cx"], cells["cy"], *size)
    return Mark.box(label, cells["x"], cells["y"], *size)
