"""CVAT's own XML, for images and for video."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.text import number


def read(file: Document) -> Iterator[Entry]:
    if file.xml.tag != "annotations":
        return
    for image in file.xml.findall("image"):
        marks = [mark for shape in image for mark in _marks(shape.get("label", ""), shape)]
        tags = [tag.attrib["label"] for tag in image.findall("tag")]
        size, subset = (image.get("width"), image.get("height")), image.get("subset", "")
        name = f"{subset}/{image.attrib['name']}".lstrip("/")
        yield Entry(file.path, [name], marks, size, tags, subset)
    tracks = file.xml.findall("track")
    if tracks and len(file.xml.findall("meta/project/tasks/task")) > 1:
        raise ValueError("it numbers the frames of several tasks. Export as 'CVAT for images'")
    frames: dict[int, list[Mark]] = defaultdict(list)
    for track in tracks:
        for shape in track.findall("*[@frame]"):
            frames[int(shape.attrib["frame"])] += _marks(track.get("label", ""), shape)
    size = file.xml.findtext(".//original_size/width"), file.xml.findtext(".//original_size/height")
    for frame, marks in frames.items():
        yield Entry(file.path, [f"frame_{frame:06}"], marks, size)


def _marks(label: str, shape: Element) -> list[Mark]:
    """A turned shape keeps its centre, so its rotation is not read."""
    given = shape.attrib
    if given.get("outside") == "1" or shape.tag == "tag":
        return []
    if shape.tag == "mask":
        return [Mark.box(label, *(given[key] for key in ("left", "top", "width", "height")))]
    if shape.tag == "ellipse":
        across = (2 * number(given[key]) for key in ("rx", "ry"))
        return [Mark.centred(label, given["cx"], given["cy"], *across)]
    if shape.tag in ("box", "cuboid"):
        xs, ys = ([given[key] for key in given if re.match(a + "[tb][lr]", key)] for a in "xy")
        return [Mark.around(label, xs, ys)]
    # A skeleton's points are its children.
    seen = [e.attrib["points"] for e in shape.iterfind("points") if e.get("outside") != "1"]
    values = re.findall("[^,;]+", ";".join(seen) if shape.tag == "skeleton" else given["points"])
    xs, ys = values[::2], values[1::2]
    if shape.tag == "points":
        return [Mark.around(label, [x], [y]) for x, y in zip(xs, ys, strict=True)]
    return [Mark.around(label, xs, ys)] if values else []
