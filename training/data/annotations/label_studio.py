"""Label Studio's JSON, JSON-MIN, CSV and TSV, and its own kind of COCO."""

import cmath
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.data.annotations import coco
from edge_nsvm.training.data.annotations.document import SHARES, UPLOAD_PREFIX, Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark

_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_PICTURE = re.compile(r"\.(jpe?g|png|bmp|tiff?|webp|gif)(\?|$)", re.IGNORECASE)


def read_tasks(file: Document) -> Iterator[Entry]:
    for task in file.records:
        if not (isinstance(task.get("data"), dict) and "annotations" in task):
            return
        names = _names(task["data"].values())
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        for annotation in [each for each in done if each.get("ground_truth")] or done:
            # A shape and its label may be two results of one id.
            regions: dict[object, dict[str, Any]] = {}
            for place, result in enumerate(annotation["result"]):
                region = regions.setdefault(result.get("id", place), {})
                region |= result | result.get("value", {})
            tags = [t for r in regions.values() if not _is_shape(r) for t in r.get("choices", ())]
            yield Entry(file.path, names, _marks(regions.values()), SHARES, tags)
        if not done:
            yield Entry(file.path, names, None)


def read_rows(file: Document) -> Iterator[Entry]:
    """A row for each annotation, with a column for each of the project's controls."""
    table = next((each for each in file.tables if each and "annotation_id" in each[0]), [])
    rows = [dict(zip(table[0], row, strict=False)) for row in table[1:] if any(row)]
    for row in rows or file.records:
        if not {"annotation_id", "annotator"} <= row.keys():
            return
        cells = {key: cell for key, cell in row.items() if key not in _OWN and cell}
        lists = (json.loads(c) if str(c)[:2] == "[{" and rows else c for c in cells.values())
        regions = [r for each in lists if isinstance(each, list) for r in each if _is_shape(r)]
        words = {k: c for k, c in cells.items() if isinstance(c, str) and not _PICTURE.search(c)}
        chosen = [words[key] for key in words.keys() & {"choice", "label"}] or words.values()
        tags = [word for word in chosen if word[0] not in "[{"]
        marks = _marks(regions) if row["annotation_id"] else None
        yield Entry(file.path, _names(cells.values()), marks, SHARES, tags)


def read_coco(file: Document) -> Iterator[Entry]:
    """Its sizes are those stored, as are its polygons' units. Its boxes are in upright pixels."""
    if not (file.has_keys("info") and "Label Studio" in str(file.json["info"])):
        return
    for image, items in coco.images(file):
        names, marks = _names([image["file_name"]]), []
        photos = (photo for name in names for photo in file.index.find(name, file.path))
        width, height = size = image.get("width") or 0, image.get("height") or 0
        if (photo := next(photos, None)) and items and image_size(photo) == (height, width):
            size = height, width
        for label, item in items:
            scale = (size[0] / width, size[1] / height) if item.get("segmentation") else (1, 1)
            marks += [] if "keypoints" in item else [coco.mark(label, item).scaled(*scale)]
        if items and not marks:
            raise ValueError(
                "Label Studio's COCO keeps one point of each class in a photo. Export as JSON"
            )
        yield Entry(file.path, names, marks, size)


def _names(cells: Iterable[object]) -> list[str]:
    """From the address of an upload, a file in a bucket, or a local file, which is a query."""
    address = next((c for c in cells if isinstance(c, str) and _PICTURE.search(c)), "")
    path = re.sub(r".*\?d=|.*/upload/(\d+/)?|\?.*", "", address)
    return [path, unquote(path), UPLOAD_PREFIX.sub("", unquote(path))]


def _is_shape(region: object) -> bool:
    return isinstance(region, dict) and bool(region.keys() & {"x", "points", "rle", "sequence"})


def _marks(regions: Iterable[dict[str, Any]]) -> list[Mark]:
    """A point that belongs to a box is no object."""
    own = (r for r in regions if not (r.get("parentID") and "keypointlabels" in r))
    return [_mark(region).scaled(0.01, 0.01) for region in own if _is_shape(region)]


def _mark(region: dict[str, Any]) -> Mark:
    label = next((region[key][0] for key in region if key.endswith("labels") and region[key]), "")
    if "points" in region:
        xs, ys = zip(*region["points"], strict=True)
        return Mark.around(label, xs, ys)
    if "x" not in region:
        raise ValueError("brush strokes and video tracks cannot be read. Mark boxes or points")
    x, y = region["x"], region["y"]
    if "height" not in region:  # A point's `width` is that of its dot.
        return Mark.centred(label, x, y, *(2 * region.get(f"radius{axis}", 0) for axis in "XY"))
    # A box turns about its first corner, in pixels.
    aspect = region.get("original_width", 1) / region.get("original_height", 1)
    turn = cmath.rect(1, math.radians(region.get("rotation") or 0))
    sides = [(0, region[key]) for key in ("width", "height")]
    corners = [complex(a * aspect, b) * turn for a in sides[0] for b in sides[1]]
    return Mark.around(label, [x + c.real / aspect for c in corners], [y + c.imag for c in corners])
