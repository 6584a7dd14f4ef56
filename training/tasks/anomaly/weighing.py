"""Joining the measures into one score: each on the scale of the good photos, and weighted by how
well it finds made-up defects on photos that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.anomaly import scoring
from edge_nsvm.training.tasks.anomaly.scoring import Integers

LOOKS, GAUSSIANS, NETWORK = 0, slice(1, 4), 4
"""The order of the measures in a stack of maps, [measure][row][column]."""
UNIT = 1 << 14
"""What one spread of a measure adds to the score."""
_LEAST_SPREAD = 16
"""It matters where the photos are all but the same."""


@dataclass(frozen=True)
class Weights:
    knees: list[int]
    weights: list[int]

    @classmethod
    def of(cls, good: Sequence[Integers], shares: NDArray[np.float64] | float = 1) -> "Weights":
        """A measure's spread is that of its highest values on good photos, past their median."""
        knees, high = np.quantile(_highest(good), (0.5, 0.95), 0)
        weights = UNIT * shares / np.maximum(high - knees, _LEAST_SPREAD)
        return cls(*np.rint([knees, weights]).astype(int).tolist())

    def scores(self, maps: Integers) -> Integers:
        terms = list(map(scoring.weighed, maps, self.knees, self.weights))
        return np.asarray(np.sum(terms, 0), np.int32)


def near(maps: Integers, mask: Pixels) -> Integers:
    """The places of the maps that lie at a defect, as [measure][place][1]."""
    covered = cv2.resize(mask.astype(np.float32), maps.shape[:0:-1], interpolation=cv2.INTER_AREA)
    return np.asarray(maps[:, cv2.dilate(covered, np.ones((3, 3), np.uint8)) > 0, None])


def merits(good: Sequence[Integers], bad: Sequence[Integers]) -> NDArray[np.float64]:
    """For each measure, the share of defects that it catches at 5 to 25% of false alarms."""
    limits = np.quantile(_highest(good), np.linspace(0.75, 0.95, 5), 0)
    return np.asarray((_highest(bad)[:, None] > limits).mean((0, 1)))


def shares_of(merit: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much each measure counts. A Gaussian that adds little is left out, to save its time."""
    shares = (merit + 0.01) / (merit.max() + 0.01)
    gaussians = shares[GAUSSIANS]
    # They stand in for the looks where a place says little about what belongs there.
    gaussians *= (gaussians > 0.5) * (gaussians.max() > 0.85 * shares[LOOKS])
    # Only the looks notice a piece that is missing, which no made-up defect stands for.
    shares[LOOKS] = max(shares[LOOKS], 0.3)
    return np.asarray(shares)


def _highest(stacks: Sequence[Integers]) -> Integers:
    return np.array([maps.max((1, 2)) for maps in stacks])
