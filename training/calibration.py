"""Turning scores into probabilities that held-out photos bear out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.training.evaluation.metrics import mean_class_accuracy

INSISTENCE = 5.0
"""The loss, summed over the held-out photos, that a share must save to displace the usual one."""
USUAL_SPREAD = 0.15
"""How much data sets differ in the logarithm of their best temperature."""


def log_probabilities(scores: NDArray[np.floating], temperature: float) -> NDArray[np.float64]:
    logits = (scores - scores.max(1, keepdims=True)).astype(np.float64) / temperature
    return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))


def held_out_loss(
    scores: NDArray[np.floating], labels: NDArray[np.intp], temperature: float
) -> float:
    """The cross-entropy, with each class weighing the same.

    As in Platt's method, n photos earn a target of (n + 1) / (n + 2) and not 1, so that a few
    photos that all came out right do not make a model certain.
    """
    logs = log_probabilities(scores, temperature)
    own = logs[np.arange(len(labels)), labels]
    others = (logs.sum(1) - own) / (scores.shape[1] - 1)
    doubt = 1 / (len(labels) + 2)
    weights = 1 / np.bincount(labels)[labels]
    return -float(np.average((1 - doubt) * own + doubt * others, weights=weights))


def fit_temperature(scores: NDArray[np.floating], labels: NDArray[np.intp]) -> float:
    """The softmax temperature with the least loss, which has one minimum."""
    unit = max(float(scores.std(1).mean()), 1e-6)
    low, high = np.log(1e-3), np.log(1e3)
    for _ in range(24):
        first, second = (2 * low + high) / 3, (low + 2 * high) / 3
        losses = [held_out_loss(scores, labels, unit / np.exp(at)) for at in (first, second)]
        low, high = (low, second) if losses[0] <= losses[1] else (first, high)
    return float(unit / np.exp(low))


def fit_svm_temperature(scores: NDArray[np.floating], labels: NDArray[np.intp]) -> float:
    """For scores with margins at ±1, where it is known roughly beforehand.

    A few dozen photos leave the fit uncertain by a fifth, so it leans towards what scenes, objects
    and materials gave. The prior is Student's t, whose tails let photos that disagree overrule it.
    """
    usual = 0.5 / scores.shape[1] ** 0.25

    def loss(temperature: float) -> float:
        surprise = 1.5 * np.log1p((np.log(temperature / usual) / USUAL_SPREAD) ** 2 / 2)
        return float(len(labels) * held_out_loss(scores, labels, temperature) + surprise)

    return float(min(np.geomspace(fit_temperature(scores, labels), usual, 40), key=loss))


def calibrated_loss(scores: NDArray[np.floating], labels: NDArray[np.intp]) -> float:
    """The loss at the best temperature, by which scores of any scale compare."""
    return held_out_loss(scores, labels, fit_temperature(scores, labels))


def choose_share(
    words: NDArray[np.float64],
    others: NDArray[np.float64],
    labels: NDArray[np.intp],
    shares: Sequence[float],
    usual: float,
) -> float:
    """The words' share in a mix of held-out scores: the `usual` one, unless the photos insist.

    The mix is never less accurate than with the first or the last of `shares`.
    """
    mixes = {share: share * words + (1 - share) * others for share in shares}
    accuracies = {s: mean_class_accuracy(labels, mix.argmax(1)) for s, mix in mixes.items()}
    least = max(accuracies[shares[0]], accuracies[shares[-1]]) - 1e-9
    losses = {
        s: len(labels) * calibrated_loss(mixes[s], labels) for s in shares if accuracies[s] >= least
    }
    near = (share for share, loss in losses.items() if loss <= min(losses.values()) + INSISTENCE)
    return min(near, key=lambda share: abs(share - usual))
