"""The nSVM: one signed vector per class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.tables import Tables, named

MAX_CLASSES = 1000
MAX_EXPONENT = 80.0
KERNELS = ("rbf-chi2", "chi2", "intersection", "rbf-euclidean")
"""In the order of the engine's `Kernel`."""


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

    def tables(self, inverse_temperature: float = 1.0) -> Tables:
        return named(
            "machine",
            kernel=KERNELS.index(self.kernel),
            weights=self.weights,
            scales=self.scales,
            biases=self.biases,
            gamma=float(self.gamma),
            gain=float(self.gain),
            sharpness=float(inverse_temperature),
        )
