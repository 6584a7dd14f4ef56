"""Letting good photos pass that score too high, by remembering the places at fault."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_nsvm.models.heads.anomaly import DISMISSED_CELLS, DISMISSED_PLACES, Dismissed, Inspector
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.anomaly import scoring
from edge_nsvm.training.tasks.anomaly.samples import Photo
from edge_nsvm.training.tasks.anomaly.scoring import Integers

HEADROOM = 0.25
"""Of the margin. A photo that scores this near the limit would fail now and then, under noise."""
_COMPARED = 24

Place = tuple[Integers, Pixels, Integers]
"""One row of each of the tables of `Dismissed`."""


def dismiss(
    head: Inspector, photos: Sequence[Photo], ordinary: Sequence[Photo], most: int
) -> Dismissed | None:
    """Up to `most` places. The photos that need the fewest come first, and each whole or not."""
    others = [photo.own for photo in ordinary if min(photo.own.shape[:2]) >= DISMISSED_CELLS]
    others = others[:: len(others) // _COMPARED + 1]
    kept: list[Place] = []
    for places in sorted((_places(head, photo, others, most) for photo in photos), key=len):
        if len(kept) + len(places) <= most:
            kept += places
    return Dismissed(*map(np.array, zip(*kept, strict=True))) if kept else None


def _places(head: Inspector, photo: Photo, others: Sequence[Pixels], most: int) -> list[Place]:
    cells, places = photo.own, list[Place]()
    if not others or min(cells.shape[:2]) < DISMISSED_CELLS:
        return []
    left, usual = scoring.scores(head, cells), head.limit - head.margin
    # The next frame may lie a position aside, and score higher.
    nearby = cv2.dilate(left.astype(np.float64), np.ones((3, 3), np.uint8))
    allowed = (nearby + (nearby - usual).clip(0) / 2 + head.margin / 2).clip(0, 1 << 30)
    while left.max() > head.limit - HEADROOM * head.margin and len(places) <= most:
        peak, sides = np.unravel_index(left.argmax(), left.shape), np.array(cells.shape[:2])
        top, start = corner = (2 * np.array(peak) - 3).clip(0, sides - DISMISSED_CELLS)
        own = cells[top : top + DISMISSED_CELLS, start : start + DISMISSED_CELLS]
        terms = np.array([*((2 * corner + 1 << 15) // sides), 0], np.int32)
        # A match is nearer to this than ordinary parts are, and takes in a noisy, shifted copy.
        apart = np.quantile([scoring.mismatch(each, terms, own) for each in others], 0.1)
        terms[2] = np.clip(1.5 * scoring.mismatch(photo.moved, terms, own), apart / 2, apart)
        ceilings = np.zeros((DISMISSED_PLACES, DISMISSED_PLACES), np.int32)
        near, part = scoring.around(cells, terms, left)
        ceilings[part], near[:] = scoring.around(cells, terms, allowed.astype(np.int32))[0], usual
        places.append((terms, own, ceilings))
    return places
