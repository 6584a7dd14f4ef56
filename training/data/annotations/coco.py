"""COCO: one JSON file with the boxes, polygons or keypoints of many photos."""

from collections.abc import Iterator
from typing import Any

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import Mark


def read(file: Document) -> Iterator[Entry]:
    # CVAT's `annotations/instances_north.json` is of `images/north/`.
    subset = file.path.stem.removeprefix("instances_")
    own = subset != file.path.stem and (file.path.parents[1] / "images" / subset).is_dir()
    for image, items in images(file):
        name, size = image["file_name"], (image.get("width"), image.get("height"))
        names = [f"{subset}/{name}" if own and name else name]
        yield Entry(file.path, names, [mark(*item) for item in items], size)


def images(file: Document) -> list[tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]]:
    """Each with its annotations, after their labels."""
    if not file.has_keys("images", "annotations", "categories"):
        return []
    labels = {str(each["id"]): str(each["name"] or "") for each in file.json["categories"]}
    found: dict[str, Any] = {str(each["id"]): (each, []) for each in file.json["images"]}
    if len(found) < len(file.json["images"]):
        raise ValueError("two of its images have one id")
    for each in file.json["annotations"]:
        lost = {"file_name": f"the image with the id {each['image_id']}"}
        items = found.setdefault(str(each["image_id"]), (lost, []))[1]
        items.append((labels[str(each["category_id"])], each))
    return list(found.values())


def mark(label: str, item: dict[str, Any]) -> Mark:
    crowd, points = bool(item.get("iscrowd")), item.get("keypoints") or []
    if any(item.get("bbox") or ()):
        return Mark.box(label, *item["bbox"][:4], optional=crowd)
    if isinstance(polygons := item.get("segmentation"), list) and polygons:
        values = [value for polygon in polygons for value in polygon]
    else:
        values = [v for n in range(0, len(points), 3) if points[n + 2] for v in points[n : n + 2]]
    if not values:
        raise ValueError(f"annotation {item.get('id')} has no box, polygon or keypoint")
    return Mark.around(label, values[::2], values[1::2], crowd)
