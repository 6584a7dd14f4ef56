"""Edge Impulse's `info.labels` and `bounding_boxes.labels`."""

from collections.abc import Iterator
from typing import Any

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark


def read(file: Document) -> Iterator[Entry]:
    if file.has_keys("boundingBoxes"):
        for name, boxes in file.json["boundingBoxes"].items():
            yield Entry(file.path, [name], list(map(_mark, boxes)))
    elif file.path.suffix == ".labels" and file.has_keys("files"):
        for each in file.json["files"]:
            marks = list(map(_mark, each.get("boundingBoxes") or ()))
            tags = [str((each.get("label") or {}).get("label", ""))]
            yield Entry(file.path, [each["path"]], marks, tags=tags, part=str(each.get("category")))


def _mark(box: dict[str, Any]) -> Mark:
    return Mark.box(str(box["label"]), box["x"], box["y"], box["width"], box["height"])
