"""YOLO, of Darknet, labelImg and Ultralytics: a text file for each photo, in shares of it."""

import re
from collections.abc import Iterator, Mapping

from edge_nsvm.training.data.annotations.class_lists import is_class_list
from edge_nsvm.training.data.annotations.document import SHARES, Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.text import number


def read(file: Document) -> Iterator[Entry]:
    if file.path.suffix.lower() != ".txt" or is_class_list(file.path):
        return
    if not file.index.has(file.path.stem):
        # One whose photo is missing is told from notes and lists by its look.
        with file.path.open("rb") as start:
            if not re.match(rb"\s*\d+([ \t]+[01]?\.\d+){2}", start.read(100)):
                return
    marks = []
    for place, line in enumerate(file.lines, 1):
        if fields := line.partition("#")[0].split():
            names, pose = file.class_lists.of(file.path)
            try:
                marks.append(_mark(names, pose, *map(number, fields)))
            except ValueError as error:
                raise ValueError(f"line {place}: {error}") from error
    yield Entry(file.path, file.sidecar_names(), marks, SHARES)


def class_name(names: Mapping[int, str], value: float) -> str:
    if value < 0 or value % 1 or (names and value not in names):
        raise ValueError(f"the list of classes has no number {value:g}")
    return names.get(int(value), str(int(value)))


def _mark(names: Mapping[int, str], pose: bool, kind: float, *values: float) -> Mark:
    """A confidence or a track may follow a box, upright or turned, and keypoints an upright one."""
    label, count, visible = class_name(names, kind), len(values), set(values[6::3])
    keypoints = count % 3 == 1 and visible <= {0, 1, 2} and (count % 2 or 2 in visible)
    if count in (4, 5) or (count > 5 and (pose or keypoints)):
        return Mark.centred(label, *values[:4])
    if count < 2 or (count % 2 and count != 9):
        raise ValueError("expected a class's number, then a point, a box or a polygon")
    return Mark.around(label, values[: count - count % 2 : 2], values[1::2])
