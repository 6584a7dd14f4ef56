"""Create ML's JSON, as labelImg and Roboflow write boxes in it, and makesense.ai tags."""

from collections.abc import Iterator

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark

_BOX = ("x", "y", "width", "height")


def read(file: Document) -> Iterator[Entry]:
    for record in file.records:
        if "image" in record and isinstance(items := record.get("annotations"), list):
            tags = [item for item in items if isinstance(item, str)]
            boxes = [(str(b["label"]), b["coordinates"]) for b in items if not isinstance(b, str)]
            marks = [Mark.centred(label, *(box[key] for key in _BOX)) for label, box in boxes]
            yield Entry(file.path, [record["image"]], marks, tags=tags)
