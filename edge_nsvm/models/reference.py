"""The engine's last stages in plain NumPy: from a histogram to scores and novelty."""

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.models.looks import Looks
from edge_nsvm.models.machine import MAX_EXPONENT, Machine
from edge_nsvm.models.novelty import Known


def scores(histogram: SparseHistogram, machine: Machine) -> NDArray[np.float64]:
    x = histogram.values[:, None].astype(float)
    w = machine.weights[histogram.bins] * machine.scales.astype(float)
    if machine.kernel == "intersection":
        sums = (np.sign(w) * np.minimum(x, abs(w))).sum(0)
    elif machine.kernel == "rbf-euclidean":
        sums = (x * w).sum(0) / np.linalg.norm(x)
    else:
        sums = (2 * x * w / (x + abs(w))).sum(0)
    if machine.kernel.startswith("rbf"):
        sums = np.exp(np.minimum(sums / machine.gamma, MAX_EXPONENT))
    return np.asarray(machine.gain * (sums + machine.biases))


def with_looks(
    scores: NDArray[np.float64], layout: NDArray[np.int64], looks: Looks
) -> NDArray[np.float64]:
    near = np.exp(-looks.gamma * ((layout - looks.vectors) ** 2).sum(1))
    return np.asarray(looks.word_share * scores + near @ looks.weights + looks.biases)


def novelty(histogram: SparseHistogram, known: Known, scores: NDArray[np.float64]) -> float:
    slots = known.centre.size
    sums = np.bincount(known.slots[histogram.bins], histogram.values, slots)[:slots]
    offset = np.sqrt(sums) * known.gains - known.centre
    along = offset @ known.axes
    distances = (((along * known.shrink)[:, None] - known.points) ** 2).sum(0)
    distances += known.residuals + offset @ offset - along @ along
    outward = 0 if known.outlier_axis is None else offset @ known.outlier_axis
    exponent = 2 * np.arcsinh(outward / 2) + known.log_doubt(scores)
    return float((distances / known.reaches).min() * np.exp(exponent))
