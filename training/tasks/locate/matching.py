"""Which found centres are right: those in a true box of their class that no other has taken."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_nsvm.models.result import Detection
from edge_nsvm.training.data.annotations.marks import Mark

POINT_REACH = (0.02, 0.08)
"""A point has no box. It reaches halfway to its nearest neighbour, within these shares."""


@dataclass(frozen=True)
class Matches:
    right: list[Detection]
    false: list[Detection]
    missed: list[Mark]


def match(found: Sequence[Detection], marks: Sequence[Mark]) -> Matches:
    """The most confident choose first, and each takes the free box whose centre is nearest.

    So raising a threshold changes no match that is left.
    """
    labels = np.array([mark.label for mark in marks], str)
    centres = np.array([mark.centre for mark in marks]).reshape(-1, 2)
    reaches = np.array([mark.size for mark in marks]).reshape(-1, 2) / 2
    for index in np.flatnonzero(~reaches.any(1)):
        gaps = np.hypot(*(centres[labels == labels[index]] - centres[index]).T)
        reaches[index] = np.clip(gaps[gaps > 0].min(initial=1) / 2, *POINT_REACH)
    optional = np.array([mark.optional for mark in marks], bool)
    free, right, false = ~optional, [], []
    for each in sorted(found, key=lambda each: -each.confidence):
        offsets = abs(centres - (each.x, each.y))
        inside = (offsets <= reaches).all(1) & (labels == each.label)
        if (choices := np.flatnonzero(inside & free)).size:
            free[choices[np.hypot(*offsets[choices].T).argmin()]] = False
            right.append(each)
        elif not (inside & optional).any():
            false.append(each)
    return Matches(right, false, [marks[index] for index in np.flatnonzero(free).tolist()])
