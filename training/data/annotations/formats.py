"""The text formats: Pascal VOC, CVAT, COCO, LabelMe, YOLO and CSV.

A reader gives nothing for a file that is no annotation, and raises ValueError for a faulty one.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from edge_nsvm.common.extras import needs_extra
from edge_nsvm.training.data.annotations.marks import Entry, Mark
from edge_nsvm.training.data.lists import read_text

UNNAMED = "object"
"""The class of marks that have none."""
NAME_FILES = ("classes.txt", "labels.txt", "labelmap.txt")

_HEADINGS = {
    "photo": ("filename", "file name", "image", "image name", "image id", "file", "photo", "path"),
    "label": ("label", "class", "class name", "label name", "category", "name"),
    "x": ("xmin", "x min", "x1", "left", "x", "cx"),
    "y": ("ymin", "y min", "y1", "top", "y", "cy"),
    "right": ("xmax", "x max", "x2", "right"),
    "bottom": ("ymax", "y max", "y2", "bottom"),
    "width": ("width", "w"),
    "height": ("height", "h"),
}


def read_xml(path: Path) -> Iterator[Entry]:
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    if root.tag == "annotation":
        size = _size(root.findtext("size/width"), root.findtext("size/height"))
        names = path.stem, (root.findtext("filename") or path.stem).strip()
        yield Entry(path, names, list(map(_voc_mark, root.findall("object"))), size)
    elif root.tag == "annotations":
        for image in root.findall("image"):
            size = _size(image.get("width"), image.get("height"))
            yield Entry(path, (image.attrib["name"],), list(_cvat_marks(image)), size)


def read_json(path: Path) -> Iterator[Entry]:
    content = json.loads(read_text(path))
    if isinstance(content, dict) and "shapes" in content:
        size = _size(content.get("imageWidth"), content.get("imageHeight"))
        names = path.stem, content.get("imagePath") or path.stem
        yield Entry(path, names, list(map(_labelme_mark, content["shapes"])), size)
    elif isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys():
        labels = {str(each["id"]): str(each["name"] or "") for each in content["categories"]}
        marks: dict[str, list[Mark]] = {str(each["id"]): [] for each in content["images"]}
        for each in content["annotations"]:
            mark = _coco_mark(each, labels[str(each["category_id"])])
            marks.setdefault(str(each["image_id"]), []).append(mark)
        for each in content["images"]:
            size = _size(each.get("width"), each.get("height"))
            yield Entry(path, (each["file_name"],), marks.pop(str(each["id"]), []), size)
        for number, orphans in marks.items():
            yield Entry(path, (f"the image with the id {number}",), orphans)


def read_yolo(path: Path, names: Sequence[str]) -> Iterator[Entry]:
    """A line is a class, then a box's centre and size, or a point, or a polygon's corners."""
    marks = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.partition("#")[0].split()):
            continue
        try:
            index, *values = map(_number, fields)
            if index < 0 or index % 1 or len(values) in (0, 1, 3):
                raise ValueError("expected a class's number, then x, y, width and height")
            if names and index >= len(names):
                raise ValueError(f"only classes 0 to {len(names) - 1} have names")
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
        xs, ys = values[::2], values[1::2]
        # A confidence or keypoints may follow a box.
        if len(values) == 4 or len(values) % 2:
            x, y, width, height = values[:4]
            xs, ys = [x - width / 2, x + width / 2], [y - height / 2, y + height / 2]
        marks.append(Mark.around(names[int(index)] if names else str(int(index)), xs, ys))
    yield Entry(path, (path.stem,), marks, (1, 1))


def read_csv(path: Path) -> Iterator[Entry]:
    """A row for each point or box, in pixels or in shares, under headings that name the columns."""
    text = read_text(path)
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header = next((row for row in rows if {"photo", "x", "y"} <= _columns(row).keys()), None)
        if header:
            break
    else:
        return
    marks: dict[str, list[Mark]] = {}
    columns = _columns(header)
    for row in rows:
        cells = {key: row[n].strip() if n < len(row) else "" for key, n in columns.items()}
        if row == header or not any(cells.values()):
            continue
        found = marks.setdefault(cells["photo"], [])
        try:
            if cells["x"] or cells["y"]:
                found.append(_csv_mark(cells))
        except ValueError as error:
            raise ValueError(f"line {rows.line_num}: {error}") from error
    in_shares = all(max(m.right, m.bottom) <= 1 for found in marks.values() for m in found)
    for name, found in marks.items():
        yield Entry(path, (name,), found, (1, 1) if in_shares else None)


def read_names(path: Path) -> list[str]:
    """The classes by number: a line for each, or `names` in a YOLO data set's YAML file."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        lines = (line.strip() for line in read_text(path).splitlines())
        return [line for line in lines if line and not line.startswith("#")]
    with needs_extra("train"):
        import yaml
    try:
        # This loader leaves every value text, so a class called `no` is not False.
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    names = content.get("names", []) if isinstance(content, dict) else []
    if isinstance(names, dict):
        return [names.get(str(n), str(n)) for n in range(min(max(map(int, names)), 99_999) + 1)]
    return names if isinstance(names, list) else []


def _number(text: Any) -> float:
    """A comma is a decimal one, as tools write it in many locales."""
    try:
        if math.isfinite(value := float(str(text).replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r:.40} is not a number")


def _size(width: Any, height: Any) -> tuple[float, float] | None:
    size = _number(width or 0), _number(height or 0)
    return size if min(size) > 0 else None


def _voc_mark(item: ElementTree.Element) -> Mark:
    if (shape := item.find("bndbox")) is None:
        shape = item
    xs, ys = ([_number(e.text) for e in shape.iter() if e.tag.startswith(axis)] for axis in "xy")
    if not (xs and ys):
        raise ValueError("an <object> has no <bndbox>")
    difficult = (item.findtext("difficult") or "").strip().lower() in ("1", "true")
    return Mark.around(item.findtext("name") or UNNAMED, xs, ys, difficult)


def _cvat_marks(image: ElementTree.Element) -> Iterator[Mark]:
    for shape in image:
        label = shape.get("label", UNNAMED)
        if shape.tag == "box":
            xs, ys = ([_number(shape.get(axis + end)) for end in ("tl", "br")] for axis in "xy")
            yield Mark.around(label, xs, ys)
        elif points := shape.get("points"):
            values = list(map(_number, re.split("[,;]", points)))
            xs, ys = values[::2], values[1::2]
            if shape.tag == "points":
                yield from (Mark(label, x, y, x, y) for x, y in zip(xs, ys, strict=True))
            else:
                yield Mark.around(label, xs, ys)
        elif shape.tag != "tag":
            raise ValueError(f"a <{shape.tag}> cannot be read from XML. Export it as COCO")


def _labelme_mark(shape: dict[str, Any]) -> Mark:
    xs, ys = ([_number(point[axis]) for point in shape["points"]] for axis in (0, 1))
    if shape.get("shape_type") == "circle":
        radius = math.hypot(xs[1] - xs[0], ys[1] - ys[0])
        xs, ys = ([centre - radius, centre + radius] for centre in (xs[0], ys[0]))
    return Mark.around(str(shape["label"]), xs, ys)


def _coco_mark(item: dict[str, Any], label: str) -> Mark:
    if any(item.get("bbox") or ()):
        x, y, width, height = map(_number, item["bbox"])
        xs, ys = [x, x + width], [y, y + height]
    elif isinstance(polygons := item.get("segmentation"), list) and polygons:
        values = [_number(value) for polygon in polygons for value in polygon]
        xs, ys = values[::2], values[1::2]
    elif keypoints := item.get("keypoints"):
        xs, ys = [_number(keypoints[0])], [_number(keypoints[1])]
    else:
        raise ValueError(f"annotation {item.get('id')} has no box, polygon or keypoint")
    return Mark.around(label, xs, ys, bool(item.get("iscrowd")))


def _columns(header: Sequence[str]) -> dict[str, int]:
    titles = [re.sub(r"[\W_]+|bbox", " ", title.lower()).strip() for title in header]
    pairs = ((key, name) for key, names in _HEADINGS.items() for name in reversed(names))
    columns = {key: titles.index(name) for key, name in pairs if name in titles}
    if "x" in columns and titles[columns["x"]] == "cx":
        return {key: columns[key] for key in columns.keys() - {"width", "height"}}
    return columns


def _csv_mark(cells: dict[str, str]) -> Mark:
    xs, ys = [_number(cells["x"])], [_number(cells["y"])]
    # Beside both corners, a width and a height are the photo's.
    if cells.get("right") or cells.get("bottom"):
        xs.append(_number(cells.get("right", "")))
        ys.append(_number(cells.get("bottom", "")))
    elif cells.get("width") and cells.get("height"):
        xs.append(xs[0] + _number(cells["width"]))
        ys.append(ys[0] + _number(cells["height"]))
    return Mark.around(cells.get("label") or UNNAMED, xs, ys)
