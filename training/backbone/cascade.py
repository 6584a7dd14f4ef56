"""Choosing the confidence below which a frame is worth the network's time."""

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.tasks.classify.validation import gain_error

LEAST_THRESHOLD = 0.6
UNSEEN_SHARE = 0.02
"""A frame that is less sure than all but this share of held-out photos goes to the network too:
they say nothing of such frames, which another day's light brings."""
LEAST_GAIN = 0.003
"""Below this gain in accuracy, fusing is not worth asking for."""
GAIN_KEPT = (0.6, 0.97)
"""The least and the most that it is asked to keep of what fusing adds to the words."""


def choose_threshold(
    words: NDArray[np.float64],
    fused: NDArray[np.float64],
    network_answers: NDArray[np.intp],
    labels: NDArray[np.intp],
) -> float:
    """The lowest that matches the network alone, given held-out photos' probabilities."""
    alone, together, network = (
        mean_class_accuracy(labels, answers)
        for answers in (words.argmax(1), fused.argmax(1), network_answers)
    )
    # One standard error of the network's lead, lest these photos happened to suit the words.
    lead = network - alone + gain_error(labels, words.argmax(1), network_answers)
    needed = np.clip(lead / max(together - alone, 1e-9), *GAIN_KEPT)
    # What the fused model expects a photo to gain is far less noisy than whether it did gain.
    gains = fused.max(1) - fused[np.arange(len(labels)), words.argmax(1)]
    confidence = words.max(1)
    least = max(LEAST_THRESHOLD, float(np.quantile(confidence, UNSEEN_SHARE)))
    if gains.mean() <= LEAST_GAIN:
        return least
    order = np.argsort(confidence)
    last = order[np.searchsorted(np.cumsum(gains[order]), needed * gains.sum())]
    return float(np.clip(np.nextafter(confidence[last], 2), least, 1))
