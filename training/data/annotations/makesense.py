"""makesense.ai's tables without headings, and the VGG JSON in which it exports polygons."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.text import number


def read_table(file: Document) -> Iterator[Entry]:
    """A row is a label, two or four numbers, the photo, and its width and height."""
    for table in file.tables:
        rows = [row for row in table if any(row)]
        first = rows[0] if rows else []
        if len(first) in (6, 8) and re.search(r"\.[a-z]+,\d+,\d+$", ",".join(first), re.IGNORECASE):
            break
    else:
        return
    if odd := [row for row in rows if len(row) != len(rows[0])]:
        raise ValueError(f"'{','.join(odd[0])}' does not have {len(rows[0])} cells")
    numbers = [[number(cell) for cell in (*row[1:-3], *row[-2:])] for row in rows]
    # Four numbers are a line's ends, or in older exports a box, which cannot leave the photo.
    boxes = all(len(n) == 6 and n[0] + n[2] < n[4] + 2 and n[1] + n[3] < n[5] + 2 for n in numbers)
    marks = defaultdict(list)
    for row, (*given, width, height) in zip(rows, numbers, strict=True):
        mark = Mark.box(row[0], *given) if boxes else Mark.around(row[0], given[::2], given[1::2])
        marks[row[-3], width, height].append(mark)
    yield from (Entry(file.path, [key[0]], found, key[1:]) for key, found in marks.items())


def read_vgg(file: Document) -> Iterator[Entry]:
    for image in file.json.values() if file.has_keys() else ():
        if isinstance(image, dict) and {"filename", "regions"} <= image.keys():
            regions = image["regions"]
            marks = map(_mark, regions.values() if isinstance(regions, dict) else regions)
            yield Entry(file.path, [image["filename"]], list(marks))


def _mark(region: dict[str, Any]) -> Mark:
    shape, label = region["shape_attributes"], region["region_attributes"]["label"]
    return Mark.around(label, shape["all_points_x"], shape["all_points_y"])
