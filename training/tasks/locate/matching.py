"""Which found centres are right: those in a true box of their class that no other has taken."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.result import Detection
from edge_nsvm.training.data.annotations.marks import Mark

POINT_REACH = (0.02, 0.08)
"""A point has no box. It reaches halfway to its nearest neighbour, within these shares."""
_BATCH = 256


@dataclass(frozen=True)
class Matches:
    right: list[Detection]
    false: list[Detection]
    missed: list[Mark]
    unlisted: Counter[str] = field(default_factory=Counter)
    """Objects that were counted, but are past the limit of a result's list."""


def match(found: Sequence[Detection], marks: Sequence[Mark]) -> Matches:
    """The most confident choose first, and each takes the free box whose centre is nearest.

    So raising a threshold changes no match that is left.
    """
    labels = np.array([mark.label for mark in marks], str)
    centres = np.array([mark.centre for mark in marks]).reshape(-1, 2)
    reaches = np.array([mark.size for mark in marks]).reshape(-1, 2) / 2
    if (points := ~reaches.any(1)).any():
        reaches[points] = np.clip(nearest_gaps(centres, labels)[points, None] / 2, *POINT_REACH)
    found = sorted(found, key=lambda each: -each.confidence)
    across = abs(np.array([each.x for each in found])[:, None] - centres[:, 0])
    down = abs(np.array([each.y for each in found])[:, None] - centres[:, 1])
    finds, boxes = np.nonzero((across <= reaches[:, 0]) & (down <= reaches[:, 1]))
    order = np.lexsort((np.hypot(across[finds, boxes], down[finds, boxes]), finds))
    takers: dict[int, int] = {}
    right, excused = set(), set()
    for find, box in zip(finds[order].tolist(), boxes[order].tolist(), strict=True):
        if found[find].label != marks[box].label:
            continue
        if marks[box].optional:
            excused.add(find)
        elif find not in right and takers.setdefault(box, find) == find:
            right.add(find)
    return Matches(
        [each for n, each in enumerate(found) if n in right],
        [each for n, each in enumerate(found) if n not in right and n not in excused],
        [mark for n, mark in enumerate(marks) if n not in takers and not mark.optional],
    )


def nearest_gaps(centres: NDArray[np.float64], labels: NDArray[np.str_]) -> NDArray[np.float64]:
    """From each centre to the next of its class that lies elsewhere, or infinity."""
    places, gaps = centres @ (1, 1j), np.zeros(len(centres))
    for first in range(0, len(places), _BATCH):
        rows = slice(first, first + _BATCH)
        apart = abs(places[rows, None] - places)
        others = (apart > 0) & (labels[rows, None] == labels)
        gaps[rows] = apart.min(1, where=others, initial=np.inf)
    return gaps
