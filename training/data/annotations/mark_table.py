"""A table with a row for each point or box, under headings that name the columns."""

import re
from collections.abc import Iterator, Sequence

from edge_nsvm.training.data.annotations.document import SHARES, Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark

_HEADINGS = {
    "photo": ("filename", "image", "imagename", "imageid", "imagepath", "file", "photo", "path"),
    "label": ("label", "class", "classname", "labelname", "category", "name", "classid", "type"),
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
    table, start = next(heads, ([[]], 0))
    columns = _columns(table[start])
    marks: dict[str, list[Mark]] = {}
    for line, row in enumerate(table[start + 1 :], start + 2):
        cells = {key: row[n] for key, n in columns.items() if n < len(row) and row[n]}
        if row == table[start] or not cells:
            continue
        try:
            found = marks.setdefault(cells["photo"], [])
            if cells.keys() & {"x", "y", "cx", "cy"}:
                found.append(_mark(cells["label"] if "label" in columns else "", cells))
        except (KeyError, ValueError) as error:
            cause = f"its {error} is empty" if isinstance(error, KeyError) else error
            raise ValueError(f"line {line}: {cause}") from error
    in_shares = all(max(m.centre) <= 1 for found in marks.values() for m in found)
    for name, found in marks.items():
        yield Entry(file.path, [name], found, SHARES if in_shares else (0, 0))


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
