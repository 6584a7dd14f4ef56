"""What the held-out photos say of a model, with the verdicts that a user would get."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.novelty import DEFAULT_UNKNOWN, Known
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy


@dataclass(frozen=True)
class HeldOut:
    """A row for each fold's held-out photos in turn, from a model of the rest.

    Each photo is seen as its three `known.probes`, of which the first is the photo itself.
    """

    labels: NDArray[np.intp]
    scores: NDArray[np.float64]
    """[photo][probe][class]."""
    layout_scores: NDArray[np.float64]
    """The part of those that the looks gave."""
    log_novelties: NDArray[np.float64]
    """[photo][probe], before the scores have their say."""
    blank: NDArray[np.bool_]

    @property
    def nearest(self) -> NDArray[np.intp]:
        return np.asarray(self.scores[:, 0].argmax(1))

    @property
    def accuracy(self) -> float:
        """By the nearest class, with no unknown verdict."""
        return mean_class_accuracy(self.labels, self.nearest)

    def verdicts(self, known: Known) -> tuple[float, float, float]:
        """The shares that are right, wrong and unknown by default, as means over the classes."""
        logs = self.log_novelties[:, 0] + known.log_doubt(self.scores[:, 0])
        unknown = self.blank | known.rejects(np.exp(logs), self.scores[:, 0], DEFAULT_UNKNOWN)
        outcomes = np.where(unknown, 2, self.nearest != self.labels)
        shares = np.bincount(outcomes, 1 / np.bincount(self.labels)[self.labels], 3)
        right, wrong, neither = (shares / shares.sum()).tolist()
        return right, wrong, neither


def gain_error(
    labels: NDArray[np.intp], first: NDArray[np.intp], second: NDArray[np.intp]
) -> float:
    """The standard error of the difference in accuracy between two sets of answers."""
    return float(((first == labels) != (second == labels)).sum() ** 0.5 / len(labels))
