"""From the trained network to the engine's integers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.network import EVEN_ODDS, FILTERS, Network
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.network.fitting import Fitted


def quantise(fitted: Fitted, examples: Sequence[Pixels]) -> Network:
    """Each filter's outputs are scaled to fill 0 … 127 on `examples`, and each layer's weights by
    the largest power of two that leaves them in int8, which its shift then undoes."""
    tops = np.max([[o.max((0, 1)) for o in fitted.outputs(e)[1:-1]] for e in examples], 0)
    # A filter that hardly fires would otherwise get weights that crowd out the others'.
    scales = 127 / np.maximum(tops, tops.max(1, keepdims=True) / 4 + 1e-3)
    weights = [each.astype(np.float64) for each in fitted.layers.weights]
    biases = [each.astype(np.float64) for each in fitted.layers.biases]
    biases[0] -= np.tile(fitted.mean / fitted.spread, 4) @ weights[0]
    biases[-1] += EVEN_ODDS / 8
    belows, aboves = [fitted.spread, *scales], [*scales, 8]
    layers: list[tuple[NDArray[np.float64], NDArray[np.float64]]] = []
    for own, bias, below, above in zip(weights, biases, belows, aboves, strict=True):
        padding = (0, -len(bias) % FILTERS)
        own = np.pad(own / np.resize(below, len(own))[:, None] * above, ((0, 0), padding))
        bias = np.pad(bias * above, padding)
        blocks = len(bias) // FILTERS
        layers += zip(np.hsplit(own, blocks), np.split(bias, blocks), strict=True)

    shifts = [int(np.clip(np.log2(127 / (abs(own).max() + 1e-9)), 0, 16)) for own, _ in layers]
    whole = [
        np.rint(own * 2**s).clip(-127, 127) for (own, _), s in zip(layers, shifts, strict=True)
    ]
    # The first layer's inputs are far from 0, so its bias makes up for the rounding of its weights.
    drift = np.tile(fitted.mean, 4) @ (whole[0] - layers[0][0] * 2 ** shifts[0])
    offsets = np.array([(bias + 0.5) * 2**s for (_, bias), s in zip(layers, shifts, strict=True)])
    offsets[0] -= drift
    return Network(
        np.array(fitted.layers.dilations, np.int32),
        np.ascontiguousarray(np.vstack(whole).reshape(-1, 4, FILTERS).swapaxes(1, 2), np.int8),
        np.floor(offsets).astype(np.int32),
        np.array(shifts, np.int32),
    )
