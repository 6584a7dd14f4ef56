"""LabelMe: a JSON file for each photo."""

import math
from collections.abc import Iterator
from typing import Any

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark


def read(file: Document) -> Iterator[Entry]:
    if not file.has_keys("shapes"):
        return
    # The outlines of one class in one group are the pieces of one object.
    objects: dict[object, list[Mark]] = {}
    for place, shape in enumerate(file.json["shapes"]):
        mark, group = _mark(shape), shape.get("group_id")
        alone = group is None or shape.get("shape_type") not in ("polygon", "mask")
        objects.setdefault(place if alone else (mark.label, group), []).append(mark)
    size = file.json.get("imageWidth"), file.json.get("imageHeight")
    tags = [name for name, chosen in (file.json.get("flags") or {}).items() if chosen]
    names = file.sidecar_names(file.json.get("imagePath"))
    marks = [Mark.union(each) for each in objects.values() if each[0].label != "__ignore__"]
    yield Entry(file.path, names, marks, size, tags)


def _mark(shape: dict[str, Any]) -> Mark:
    label, points = str(shape["label"]), shape["points"]
    if shape.get("shape_type") == "circle":
        across = 2 * math.dist(*points)
        return Mark.centred(label, points[0][0], points[0][1], across, across)
    return Mark.around(label, [each[0] for each in points], [each[1] for each in points])
