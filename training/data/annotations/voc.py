"""Pascal VOC, as labelImg writes it: an XML file for each photo."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark


def read(file: Document) -> Iterator[Entry]:
    if (root := file.xml).tag == "annotation":
        marks = [_mark(each) for each in root.findall("object") if each.findtext("deleted") != "1"]
        size = root.findtext("size/width"), root.findtext("size/height")
        yield Entry(file.path, file.sidecar_names(root.findtext("filename")), marks, size)


def _mark(item: Element) -> Mark:
    """The first LabelMe's XML has a polygon in place of the box."""
    shape = item.findall("bndbox/*") or item.findall("polygon//*") or list(item.iter())
    xs, ys = ([each.text for each in shape if each.tag.startswith(axis)] for axis in "xy")
    if not (xs and ys):
        raise ValueError("an <object> has no <bndbox>")
    difficult = (item.findtext("difficult") or "").strip().lower() in ("1", "true")
    return Mark.around(item.findtext("name") or "", xs, ys, difficult)
