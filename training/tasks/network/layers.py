"""A small convolutional network and its gradients. Arrays are [photo][y][x][channel].

The first layer takes each 2 × 2 cells, so that its positions are 8 pixels apart.
Dilated 3 × 3 layers then widen the window, and the last layer gives each class's logit.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.network import FILTERS
from edge_nsvm.training.tasks.network._product import gathered_product

Floats: TypeAlias = NDArray[np.float32]

_PRIOR_LOGIT = -3.0
_DECAY = 0.05


class Layers:
    """Weights are [y][x][input][output], with the first three flattened."""

    def __init__(
        self, inputs: int, dilations: Sequence[int], classes: int, random: np.random.Generator
    ) -> None:
        self.dilations = tuple(dilations)
        shapes = [(4 * inputs, FILTERS), *[(9 * FILTERS, FILTERS)] * len(dilations)]
        self.weights = [
            (random.normal(size=shape) / np.sqrt(shape[0])).astype(np.float32)
            for shape in [*shapes, (FILTERS, classes)]
        ]
        for weights in self.weights[1:-1]:
            # Starting near the identity trains as a residual network does, at no cost later.
            weights *= 0.5
            weights[4 * FILTERS : 5 * FILTERS] += np.eye(FILTERS, dtype=np.float32)
        self.weights[-1] *= 0.3
        self.biases = [np.zeros(weights.shape[1], np.float32) for weights in self.weights]
        self.biases[-1] += _PRIOR_LOGIT
        self._moments = [np.zeros((2, *p.shape), np.float32) for p in self.weights + self.biases]
        self._steps = 0

    def forward(self, cells: Floats) -> list[Floats]:
        """The cells, each hidden layer's output, and the logits."""
        outputs = [cells]
        for layer, dilation in enumerate((0, *self.dilations)):
            sums = _Windows(outputs[-1], dilation).times(self.weights[layer])
            sums += self.biases[layer]
            outputs.append(np.maximum(sums, 0, out=sums))
        return [*outputs, outputs[-1] @ self.weights[-1] + self.biases[-1]]

    def learn(self, outputs: Sequence[Floats], gradient: Floats, rate: float) -> None:
        """One step of AdamW, given the loss's gradient at the logits of `forward`."""
        of_weights, of_biases = [_flat(outputs[-2]).T @ _flat(gradient)], [_total(gradient)]
        gradient = gradient @ self.weights[-1].T
        for layer in range(len(self.dilations), 0, -1):
            gradient *= outputs[layer + 1] > 0
            of_biases.append(_total(gradient))
            # Both gradients read the same windows, with the taps in reverse order.
            around = _Windows(gradient, self.dilations[layer - 1])
            of_weights.append(_transposed(around.against(outputs[layer])))
            gradient = around.times(_transposed(self.weights[layer]))
        gradient *= outputs[1] > 0
        of_biases.append(_total(gradient))
        of_weights.append(_Windows(outputs[0], 0).against(gradient))

        self._steps += 1
        for weights in self.weights:
            weights *= 1 - rate * _DECAY
        slopes = of_weights[::-1] + of_biases[::-1]
        for values, slope, (mean, square) in zip(
            self.weights + self.biases, slopes, self._moments, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.02 * (slope * slope - square)
            spread = np.sqrt(square / (1 - 0.98**self._steps)) + 1e-8
            values -= rate / (1 - 0.9**self._steps) * mean / spread


class _Windows:
    """3 × 3 taps `dilation` apart, with zeros beyond the edge; or for 0, the first layer's."""

    def __init__(self, values: Floats, dilation: int) -> None:
        if dilation:
            photos, rows, columns, channels = values.shape
            shape = photos, rows + 2 * dilation, columns + 2 * dilation, channels
            inner, values = values, np.zeros(shape, np.float32)
            values[:, dilation:-dilation, dilation:-dilation] = inner
        self._values = values.ravel()
        self._starts, self._offsets = _indices(values.shape, dilation)

    def times(self, weights: Floats) -> Floats:
        sums = gathered_product(self._values, self._starts.ravel(), self._offsets, weights)
        return sums.reshape(*self._starts.shape, FILTERS)

    def against(self, other: Floats) -> Floats:
        """Each tap's product with each channel of `other`, summed over the positions."""
        return gathered_product(self._values, self._offsets, self._starts.ravel(), _flat(other))


@lru_cache(32)
def _indices(shape: tuple[int, ...], dilation: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Where each window starts in the flattened array, and each tap's offset from there."""
    places = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    reach, step, stride = (2 * dilation, dilation, 1) if dilation else (1, 1, 2)
    starts = places[:, :-reach:stride, :-reach:stride, 0]
    return starts.copy(), places[0, : reach + 1 : step, : reach + 1 : step].flatten()


def _transposed(weights: Floats) -> Floats:
    return weights.reshape(9, FILTERS, FILTERS)[::-1].swapaxes(1, 2).reshape(-1, FILTERS)


def _flat(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])


def _total(values: Floats) -> Floats:
    flat = _flat(values)
    return np.ones(len(flat), np.float32) @ flat
