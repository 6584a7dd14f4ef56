"""Marked objects, and what a file of any format says of one photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.pictures.frames import View, place_in_view


@dataclass(frozen=True)
class Mark:
    """A box around an object. A point is a box of no size."""

    label: str
    left: float
    top: float
    right: float
    bottom: float
    optional: bool = False
    """VOC's difficult objects and COCO's crowds: neither a miss nor a false find."""

    @classmethod
    def around(
        cls, label: str, xs: Sequence[float], ys: Sequence[float], optional: bool = False
    ) -> "Mark":
        return cls(label, min(xs), min(ys), max(xs), max(ys), optional)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.bottom - self.top

    @property
    def is_point(self) -> bool:
        return not any(self.size)

    @property
    def is_inside(self) -> bool:
        """For a mark in shares: whether its centre is in the picture."""
        return all(0 <= share <= 1 for share in self.centre)

    def seen_through(self, view: View) -> "Mark":
        """From shares of the photo to shares of the view."""
        x0, y0 = place_in_view(self.left, self.top, view)
        x1, y1 = place_in_view(self.right, self.bottom, view)
        return Mark.around(self.label, [x0, x1], [y0, y1], self.optional)


@dataclass(frozen=True)
class Entry:
    source: Path
    names: tuple[str, ...]
    """What the photo may be called, the likeliest first."""
    marks: Sequence[Mark]
    size: tuple[float, float] | None = None
    """The photo's width and height in the marks' units. None means its own pixels."""
