"""The nSVM: one signed vector per class, and the scores and probabilities that it gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.features._native import Histogram, Scorer

MAX_CLASSES = 1000
_TERMS = {"rbf-chi2": 0, "chi2": 0, "intersection": 1, "rbf-euclidean": 2}
"""Each kernel's `Term` in kernels.h."""
KERNELS = tuple(_TERMS)
_MAX_EXPONENT = 80.0


@dataclass(frozen=True, eq=False)
class Machine:
    """A class's score is gain × (k(w, x) + bias), where w = scale × its column of `weights`."""

    kernel: str
    weights: NDArray[np.float16]
    """[bin][class]. Real weights are near 1e-5, which is subnormal in float16: hence `scales`."""
    scales: NDArray[np.float32]
    biases: NDArray[np.float64]
    gamma: float = 1.0
    gain: float = 1.0

    def __post_init__(self) -> None:
        if self.kernel not in KERNELS:
            raise EdgeNsvmError(f"the kernel must be one of {', '.join(KERNELS)}")
        classes = self.scales.size
        require_range("the number of classes", classes, 2, MAX_CLASSES)
        require_array("weights", self.weights, np.float16, (*self.weights.shape[:1], classes))
        require_array("scales", self.scales, np.float32, (classes,))
        require_array("biases", self.biases, np.float64, (classes,))
        require_range("the largest scale", float(abs(self.scales).max()), 0, 1e12)
        require_range("the largest bias", float(abs(self.biases).max()), 0, 1e12)
        require_range("gamma", self.gamma, 1e-6, 1e6)
        require_range("gain", self.gain, 1e-12, 1e12)

    @classmethod
    def rounded(
        cls,
        kernel: str,
        weights: NDArray[np.floating],
        biases: NDArray[np.floating],
        gamma: float = 1.0,
        gain: float = 1.0,
    ) -> "Machine":
        """From full-precision weights, [bin][class]."""
        scales = (np.maximum(abs(weights).max(0), 1e-30) / 2**14).astype(np.float32)
        halves = np.ascontiguousarray(weights / scales, np.float16)
        return cls(kernel, halves, scales, biases.astype(np.float64), float(gamma), float(gain))


class MachineScorer:
    """Scores whatever `histogram` holds."""

    def __init__(self, machine: Machine, histogram: Histogram) -> None:
        self._machine, self._histogram = machine, histogram
        self._biases: list[float] = machine.biases.tolist()
        self._scorer = Scorer(histogram, _TERMS[machine.kernel], machine.weights, machine.scales)

    def scores(self) -> list[float]:
        machine, values = self._machine, self._scorer.sums_by_class()
        if machine.kernel == "rbf-euclidean":
            factor = self._histogram.squared_norm() ** -0.5
        else:
            factor = 1.0 if machine.kernel == "intersection" else 2.0
        if machine.kernel.startswith("rbf"):
            values = [math.exp(min(v * factor / machine.gamma, _MAX_EXPONENT)) for v in values]
            factor = 1.0
        return [machine.gain * (v * factor + b) for v, b in zip(values, self._biases, strict=True)]


def softmax(scores: Sequence[float], sharpness: float) -> list[float]:
    best = max(scores)
    odds = [math.exp(sharpness * (score - best)) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]
