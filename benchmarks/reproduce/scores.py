"""Measures of one-against-the-rest scores, and the choice of settings on training images."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge_nsvm.benchmarks.reproduce.data import FOLDS
from edge_nsvm.benchmarks.reproduce.voc import eleven_point_ap
from edge_nsvm.training.estimators.kernels import radial
from edge_nsvm.training.estimators.lanes import Array
from edge_nsvm.training.estimators.svm import solve_precomputed
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy

COSTS = (1.0, 10.0, 100.0)
GAMMAS = (0.25, 0.5, 1.0, 2.0)
LEGEND = "Each cell is mAP (11-point) / mean class accuracy on the test split, in per cent."


@dataclass(frozen=True)
class Scores:
    """Test images × classes. Its measures are in per cent."""

    signs: Array
    values: Array
    spread: float = 1.0
    """The unit in which late fusion counts them."""
    settings: str = ""

    @property
    def ap(self) -> Array:
        pairs = zip(self.signs.T, self.values.T, strict=True)
        return np.array([100 * eleven_point_ap(*pair) for pair in pairs])

    @property
    def mean_ap(self) -> float:
        return float(self.ap.mean())

    @property
    def accuracy(self) -> float | None:
        """Mean class accuracy, where each image has exactly one class."""
        if ((self.signs > 0).sum(axis=1) != 1).any():
            return None
        return 100 * mean_class_accuracy(self.signs.argmax(axis=1), self.values.argmax(axis=1))

    def __str__(self) -> str:
        return f"{self.mean_ap:.1f}" + ("" if self.accuracy is None else f" / {self.accuracy:.1f}")


def folds(signs: Array) -> Iterator[tuple[Array, Array]]:
    """Signs to fit and signs to check. Each class deals out its positives and negatives in turn."""
    ranks = np.where(signs > 0, (signs > 0).cumsum(axis=0), (signs < 0).cumsum(axis=0))
    for fold in range(FOLDS):
        held = ranks % FOLDS == fold
        yield signs * ~held, signs * held


def choose_svm(sums: Array, signs: Array, is_radial: bool) -> tuple[float, float]:
    """The C and γ of the best cross-validated mAP. `sums` is the matrix before any exponential."""
    found = {}
    for gamma in GAMMAS if is_radial else (1.0,):
        matrix = (radial(sums, gamma) if is_radial else sums).astype(np.float64)
        for cost in COSTS:
            found[cost, gamma] = sum(
                Scores(held, matrix @ solve_precomputed(matrix, kept, cost)[0]).mean_ap
                for kept, held in folds(signs)
            )
    return max(found, key=found.__getitem__)
