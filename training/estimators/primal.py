"""The nSVM's primal: for each class, λ/2 · k(w, w) + mean(max(0, m − y · (k(w, x) + b)))."""

from dataclasses import dataclass

import numpy as np

from edge_nsvm.training.estimators import lanes
from edge_nsvm.training.estimators.kernels import KERNELS, Kernel
from edge_nsvm.training.estimators.lanes import Array, Rows

_MAX_EXPONENT = 80


@dataclass(frozen=True)
class Primal:
    """Weights are dimensions × classes throughout, and signs are rows × classes."""

    kernel: str
    gamma: float = 1.0
    regularisation: float = 1e-4
    margin: float = 0.05

    @property
    def spec(self) -> Kernel:
        return KERNELS[self.kernel]

    def outer(self, sums: Array) -> Array:
        """The kernel's value, given its sum over the dimensions."""
        sums = sums.astype(np.float64)
        return np.exp(np.minimum(sums / self.gamma, _MAX_EXPONENT)) if self.spec.radial else sums

    def similarity(self, rows: Rows, weights: Array) -> Array:
        """k(w, x), as rows × classes."""
        sums = lanes.sums(self.spec.term, rows, lanes.pack(weights))
        return self.outer(lanes.unpack(sums, weights.shape[1]))

    def gradient(self, rows: Rows, weights: Array, factors: Array) -> Array:
        """The gradient of Σ_i factors_i · k(w, x_i), from the code that Algorithm 1 steps with."""
        if self.spec.radial:
            factors = factors * self.similarity(rows, weights) / self.gamma
        slopes = lanes.slopes(self.spec.term, rows, lanes.pack(weights), lanes.pack(factors))
        return lanes.unpack(slopes, weights.shape[1])

    def objective(self, rows: Rows, signs: Array, weights: Array, biases: Array) -> Array:
        """The value to minimise, for each class."""
        size = self.outer((np.abs(weights) if self.spec.histogram else weights**2).sum(axis=0))
        losses = np.maximum(0, self.margin - signs * (self.similarity(rows, weights) + biases))
        return np.asarray(self.regularisation / 2 * size + losses.mean(axis=0, where=signs != 0))


Problem = Primal  # Its released name.
