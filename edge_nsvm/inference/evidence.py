"""Where in an image the evidence for a class lay.

A kernel is a sum over bins, so each bin's term can be shared among the positions counted in it.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.models.model import Model


def evidence_map(
    model: Model, maps: Sequence[NDArray[np.uint16]], histogram: SparseHistogram, label: int
) -> NDArray[np.float32]:
    """On the first map's grid: each position's part of the class's kernel sum, less the mean of
    the other classes' parts."""
    machine, x = model.machine, histogram.values[:, None]
    w = machine.weights[histogram.bins] * machine.scales
    if machine.kernel == "intersection":
        terms = np.sign(w) * np.minimum(x, abs(w))
    elif machine.kernel == "rbf-euclidean":
        terms = x * w / np.linalg.norm(x)
    else:
        terms = 2 * x * w / (x + abs(w))
    lead = terms[:, label] - (terms.sum(1) - terms[:, label]) / (len(model.classes) - 1)
    per_value = np.zeros(model.features.bins, np.float32)
    per_value[histogram.bins] = lead / histogram.values

    evidence = np.zeros(maps[0].shape, np.float32)
    for placement in model.features.placements():
        positions = sum(maps[i].size for i in placement.maps)
        for i in placement.maps:
            parts = per_value[placement.bins_of(maps[i])]
            spread = cv2.resize(parts, evidence.shape[::-1], interpolation=cv2.INTER_AREA)
            evidence += spread * (placement.weight * parts.size / (positions * evidence.size))
    # Common bins add much the same to every image, and the bias takes that away again.
    return np.asarray(cv2.GaussianBlur(evidence - evidence.mean(), (0, 0), 1.5), np.float32)
