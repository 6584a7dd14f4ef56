"""A zone, and what makes one valid."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, starmap
from pathlib import Path
from typing import Any, Self, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import MAX_CORNERS
from edge_nsvm.pictures.zones import quad_around

MAX_ZONES = 1000
MAX_NAME_BYTES = 200
"""A name becomes part of a file's name, which has 255 bytes at most."""
# For sums such as 0.7 + 0.3, which may come out just over 1.
_TOLERANCE = 1e-6
_FLAT = 1e-9

Point: TypeAlias = tuple[float, float]
Corners: TypeAlias = tuple[Point, ...]


@dataclass(frozen=True, slots=True)
class Zone:
    """A `Zone` that exists is valid: the constructor raises `EdgeNsvmError` with the cause."""

    name: str
    corners: Corners
    """(x, y) as shares of the frame, clockwise from the corner that becomes the picture's top left.

    Corners given anticlockwise are put in this order, so that no picture is mirrored. A zone that
    counts may be any polygon.
    """
    model: Path | None = None
    """None for the default model."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", checked_name(self.name))
        object.__setattr__(self, "corners", _checked_corners(self.corners))

    @classmethod
    def from_crop(cls, name: str, crop: Sequence[float], model: Path | None = None) -> Self:
        """An upright rectangle: left, top, width and height, as shares of the frame."""
        if not _is_numbers(crop, 4):
            raise EdgeNsvmError("crop must be four numbers: [left, top, width, height]")
        left, top, width, height = crop
        right, bottom = left + width, top + height
        if not (0 <= left < right <= 1 + _TOLERANCE and 0 <= top < bottom <= 1 + _TOLERANCE):
            raise EdgeNsvmError(
                f"crop {list(crop)} is empty or reaches outside the frame. It is "
                "[left, top, width, height], as shares of the frame from 0 to 1"
            )
        return cls(name, ((left, top), (right, top), (right, bottom), (left, bottom)), model)

    @property
    def share(self) -> float:
        """The part of the frame's area that the zone covers."""
        return _area(self.corners)

    @property
    def quad(self) -> Corners:
        """What its picture shows: itself if it can be straightened, and else the box around it."""
        return quad_around(self.corners)

    def require_quad(self) -> None:
        """For a model that judges the zone's picture as a whole."""
        if len(self.corners) != 4 or min(_turns(self.corners)) < _FLAT:
            raise EdgeNsvmError(
                f"zone '{self.name}' cannot be straightened: it needs four corners, of which none "
                "points inwards and no three lie on one line. Only counting takes any shape"
            )

    @property
    def file_name(self) -> str:
        return file_name(self.name)


def file_name(name: str) -> str:
    """The name, with `%2F` and the like for what would lead to another or a hidden folder."""
    return _escaped(name)


def check_zones(zones: Sequence[Zone]) -> None:
    """Refuse zones that cannot be used together."""
    if len(zones) > MAX_ZONES:
        raise EdgeNsvmError(f"{len(zones):,} zones are over the limit of {MAX_ZONES:,}")
    for name, count in Counter(zone.name for zone in zones).items():
        if count > 1:
            raise EdgeNsvmError(f"the name '{name}' is repeated: each zone needs its own")


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise EdgeNsvmError('it needs a name in quotes, such as name = "bay 1"')
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise EdgeNsvmError("its name holds a line break, a tab or another control character")
    # A pasted name may hold a no-break space, which nobody could then type in --gpio.
    text = unicodedata.normalize("NFC", re.sub(r"\s", " ", name).strip())
    if len(_escaped(text).encode()) > MAX_NAME_BYTES:
        raise EdgeNsvmError(f"its name is longer than {MAX_NAME_BYTES} bytes")
    return text


def _escaped(name: str) -> str:
    return re.sub(r"^\.|[/\\]|%(?=2[5EF]|5C)", lambda match: f"%{ord(match[0]):02X}", name)


def _checked_corners(corners: Any) -> Corners:
    if not (
        isinstance(corners, list | tuple)
        and 3 <= len(corners) <= MAX_CORNERS
        and all(_is_numbers(point, 2) for point in corners)
    ):
        raise EdgeNsvmError(
            f"corners must be four pairs of numbers, or for counting 3 to {MAX_CORNERS}: "
            "[[x, y], [x, y], …]"
        )
    for x, y in corners:
        if not all(-_TOLERANCE <= value <= 1 + _TOLERANCE for value in (x, y)):
            raise EdgeNsvmError(
                f"the corner [{x}, {y}] is outside the frame. Corners are shares of its width and "
                "height, from 0 to 1, and not pixels"
            )
    points = [(min(max(float(x), 0.0), 1.0), min(max(float(y), 0.0), 1.0)) for x, y in corners]
    if len(points) > 4 and points[0] == points[-1]:  # As drawing tools close a polygon.
        points.pop()
    if len(set(points)) < len(points) or max(map(abs, _turns(points))) < _FLAT:
        raise EdgeNsvmError("two of its corners are the same, or all lie on one line")
    if any(starmap(_cross, combinations(_sides(points), 2))):
        raise EdgeNsvmError("its sides cross. List the corners clockwise, from the top left")
    return tuple(points if _area(points) > 0 else [points[0], *points[:0:-1]])


def _sides(points: Sequence[Point]) -> list[tuple[Point, Point]]:
    return list(pairwise([*points, points[0]]))


def _area(points: Sequence[Point]) -> float:
    """Positive where they go clockwise."""
    return sum(ax * by - ay * bx for (ax, ay), (bx, by) in _sides(points)) / 2


def _cross(side: tuple[Point, Point], other: tuple[Point, Point]) -> bool:
    return all(
        _turn(*line, ends[0]) * _turn(*line, ends[1]) < -(_FLAT**2)
        for line, ends in ((side, other), (other, side))
    )


def _turn(a: Point, b: Point, c: Point) -> float:
    """The cross product of the two sides at `b`: positive for a clockwise turn."""
    return (b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0])


def _turns(points: Sequence[Point]) -> list[float]:
    return [_turn(points[i - 2], points[i - 1], points[i]) for i in range(len(points))]


def _is_numbers(value: Any, length: int) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) == length
        and all(isinstance(each, int | float) and not isinstance(each, bool) for each in value)
    )
