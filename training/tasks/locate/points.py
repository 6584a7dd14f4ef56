"""Tapped points, stored beside their photo as LabelMe stores them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.files import write_atomically


@dataclass(frozen=True)
class Point:
    label: str
    x: float
    y: float
    """Shares of the stored photo's width and height."""


def write_points(photo: Path, width: int, height: int, points: Iterable[Point]) -> None:
    write_atomically(photo.with_suffix(".json"), points_file(photo, width, height, points))


def points_file(photo: Path, width: int, height: int, points: Iterable[Point]) -> bytes:
    shapes = [
        {"label": p.label, "points": [[p.x * width, p.y * height]], "shape_type": "point"}
        for p in points
    ]
    size = {"imageWidth": width, "imageHeight": height}
    content = {"shapes": shapes, "imagePath": photo.name, "imageData": None, **size}
    return json.dumps(content).encode()


def read_points(photo: Path) -> list[Point]:
    """What `write_points` stored, or nothing."""
    if not (path := photo.with_suffix(".json")).exists():
        return []
    content = json.loads(path.read_bytes())
    width, height = content["imageWidth"], content["imageHeight"]
    return [
        Point(shape["label"], shape["points"][0][0] / width, shape["points"][0][1] / height)
        for shape in content["shapes"]
        if shape["shape_type"] == "point"
    ]
