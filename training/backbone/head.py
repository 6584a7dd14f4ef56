"""A linear head on embeddings, by ridge regression with each class weighing the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.training.calibration import calibrated_loss

PENALTIES = (0.03, 0.1, 0.3, 1.0, 2.0, 4.0, 10.0)
"""In units of the embeddings' mean squared distance from their centre."""


@dataclass(frozen=True)
class Rows:
    """One fold, as row numbers."""

    taught: NDArray[np.intp]
    held_out: NDArray[np.intp]


@dataclass(frozen=True)
class Head:
    weights: NDArray[np.float64]
    biases: NDArray[np.float64]

    def scores(self, embeddings: NDArray[np.float32]) -> NDArray[np.float64]:
        return embeddings @ self.weights + self.biases


@dataclass(frozen=True)
class Validated:
    penalty: float
    scores: NDArray[np.float64]
    """Of each fold's held-out rows in turn."""
    loss: float


def fit_heads(
    embeddings: NDArray[np.float32], labels: NDArray[np.intp], penalties: Sequence[float]
) -> list[Head]:
    counts = np.bincount(labels)
    shares = len(labels) / (len(counts) * counts[labels])
    centre, roots = np.average(embeddings, 0, shares), np.sqrt(shares)[:, None]
    x = (embeddings - centre) * roots
    y = (np.eye(len(counts))[labels] - 1 / len(counts)) * roots
    # The same solution either way; the smaller system is the faster.
    dual = len(x) < x.shape[1]
    gram, targets = (x @ x.T, y) if dual else (x.T @ x, x.T @ y)
    unit = max(float(np.trace(gram)) / len(x), 1e-9) * np.eye(len(gram))
    solutions = (np.linalg.solve(gram + penalty * unit, targets) for penalty in penalties)
    weights = (np.asarray(x.T @ s if dual else s, np.float64) for s in solutions)
    return [Head(w, np.asarray(-centre @ w, np.float64)) for w in weights]


def validate_head(
    embeddings: NDArray[np.float32], labels: NDArray[np.intp], folds: Sequence[Rows]
) -> Validated:
    """The penalty with the least held-out loss."""
    scores = np.hstack(
        [
            [
                head.scores(embeddings[fold.held_out])
                for head in fit_heads(embeddings[fold.taught], labels[fold.taught], PENALTIES)
            ]
            for fold in folds
        ]
    )
    truth = np.concatenate([labels[fold.held_out] for fold in folds])
    tried = (
        Validated(penalty, each, calibrated_loss(each, truth))
        for penalty, each in zip(PENALTIES, scores, strict=True)
    )
    return min(tried, key=lambda each: each.loss)
