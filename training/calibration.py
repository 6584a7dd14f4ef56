"""Turning scores into probabilities that held-out photos bear out."""

import numpy as np
from numpy.typing import NDArray

USUAL_SPREAD = 0.2
"""How much data sets differ in the logarithm of their best sharpness."""


def log_probabilities(scores: NDArray[np.floating], sharpness: float) -> NDArray[np.float64]:
    logits = sharpness * (scores - scores.max(1, keepdims=True)).astype(np.float64)
    return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))


def held_out_loss(
    scores: NDArray[np.floating], labels: NDArray[np.intp], sharpness: float
) -> float:
    """The cross-entropy, with each class weighing the same.

    As in Platt's method, n photos earn a target of (n + 1) / (n + 2) and not 1, so that a few
    photos that all came out right do not make a model certain.
    """
    logs = log_probabilities(scores, sharpness)
    own = logs[np.arange(len(labels)), labels]
    others = (logs.sum(1) - own) / (scores.shape[1] - 1)
    doubt = 1 / (len(labels) + 2)
    weights = 1 / np.bincount(labels)[labels]
    return -float(np.average((1 - doubt) * own + doubt * others, weights=weights))


def usual_sharpness(classes: int) -> float:
    """Of an SVM with margins at ±1, as measured on scenes, objects and materials."""
    return float(2 * classes**0.25)


def fit_sharpness(
    scores: NDArray[np.floating], labels: NDArray[np.intp], usual: float | None = None
) -> float:
    """The factor before the softmax with the least loss, which has one minimum.

    A few dozen photos leave it uncertain by a fifth, so it leans towards a `usual` one.
    """

    def loss(log_sharpness: float) -> float:
        surprise = ((log_sharpness - np.log(usual)) / USUAL_SPREAD) ** 2 / 2 if usual else 0.0
        return held_out_loss(scores, labels, np.exp(log_sharpness)) + surprise / len(labels)

    low, high = np.log(np.array([1e-3, 1e3]) / max(float(scores.std(1).mean()), 1e-6))
    for _ in range(24):
        first, second = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (low, second) if loss(first) <= loss(second) else (first, high)
    return float(np.exp(low))


def calibrated_loss(scores: NDArray[np.floating], labels: NDArray[np.intp]) -> float:
    """The loss at the best sharpness, by which scores of any scale compare."""
    return held_out_loss(scores, labels, fit_sharpness(scores, labels))
