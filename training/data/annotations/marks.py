"""A marked object."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from edge_nsvm.pictures.frames import View, place_in_view
from edge_nsvm.training.data.text import number

UNNAMED = "object"
"""The class of marks that have none."""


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
        cls, label: str, xs: Iterable[object], ys: Iterable[object], optional: bool = False
    ) -> "Mark":
        """From numbers as a file gives them."""
        across, down = sorted(map(number, xs)), sorted(map(number, ys))
        return cls(
            str(label).strip() or UNNAMED, across[0], down[0], across[-1], down[-1], optional
        )

    @classmethod
    def box(cls, label: str, *box: object, optional: bool = False) -> "Mark":
        x, y, width, height = map(number, box)
        return cls.around(label, [x, x + width], [y, y + height], optional)

    @classmethod
    def centred(cls, label: str, *box: object) -> "Mark":
        x, y, width, height = map(number, box)
        return cls.box(label, x - width / 2, y - height / 2, width, height)

    @classmethod
    def union(cls, marks: Sequence["Mark"]) -> "Mark":
        xs = [x for mark in marks for x in (mark.left, mark.right)]
        return cls.around(marks[0].label, xs, [y for m in marks for y in (m.top, m.bottom)])

    def scaled(self, x: float, y: float) -> "Mark":
        edges = self.left * x, self.top * y, self.right * x, self.bottom * y
        return Mark(self.label, *edges, self.optional)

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
        return Mark(self.label, min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1), self.optional)
