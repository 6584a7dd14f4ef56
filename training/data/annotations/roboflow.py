"""The two exports for Keras that only Roboflow writes. Its others are other tools' formats."""

from collections import defaultdict
from collections.abc import Iterator

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.annotations.yolo import class_name
from edge_nsvm.training.data.text import number


def read(file: Document) -> Iterator[Entry]:
    """A box is two corners and a class, which RetinaNet's table names and YOLO's list numbers."""
    marks: dict[str, list[Mark]] = defaultdict(list)
    if file.path.name == "_annotations.txt":
        names = file.class_lists.of(file.path)[0]
        for name, *boxes in filter(None, map(str.split, file.lines)):
            for *box, kind in (each.split(",") for each in boxes):
                marks[name].append(
                    Mark.around(class_name(names, number(kind)), box[::2], box[1::2])
                )
    elif file.path.name == "_annotations.csv" and file.tables and len(file.tables[0][0]) == 6:
        for name, *box, label in filter(any, file.tables[0]):
            marks[name] += [Mark.around(label, box[::2], box[1::2])] if any(box) else []
    yield from (Entry(file.path, [name], found) for name, found in marks.items())
