"""The histogram and the nSVM, as operators."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from edge_nsvm.export.tflite.graph import Value, concatenate, floats
from edge_nsvm.export.tflite.operators import arange, counts, dense, exp, matmul, sqrt, total
from edge_nsvm.export.tflite.pyramid import Grid
from edge_nsvm.features.settings import FeatureSettings, Placement
from edge_nsvm.models.looks import Looks
from edge_nsvm.models.machine import MAX_EXPONENT, Machine


def histogram(maps: Sequence[Grid], settings: FeatureSettings) -> Value:
    """As `reference.histogram`, with the empty bins too."""
    parts = []
    for placement in settings.placements():
        bins = concatenate([_bins(maps[i], placement) for i in placement.maps])
        positions = reduce(Value.__add__, (maps[i].size for i in placement.maps))
        unit = floats(placement.weight) / positions.cast(np.float32)
        parts.append(counts(bins, positions, len(placement.bins)) * unit)
    return concatenate(parts)


def _bins(words: Grid, placement: Placement) -> Value:
    block = placement.block
    bins = (words.values >> block.shift).cast(np.int32)
    if block.rows * block.columns == 1:
        return bins
    row, column = (
        (arange(size) * 2 + 1) * regions // (size * 2)
        for size, regions in ((words.rows, block.rows), (words.columns, block.columns))
    )
    rows = (row * (block.columns * placement.words)).reshape(-1, 1)
    return (bins.reshape(words.rows, -1) + rows + column * placement.words).reshape(-1)


def scores(x: Value, machine: Machine) -> Value:
    """As `models.reference.scores`, in one row."""
    # The scales go on x, since a product of two constants would be stored as float32.
    halves, scales = floats(machine.weights.T), floats(machine.scales[:, None])
    if machine.kernel == "rbf-euclidean":
        sums = matmul(halves, x.reshape(-1, 1)).reshape(-1) / sqrt(total(x * x, 0))
    else:
        scaled = x.reshape(1, -1) / scales.at_least(1e-30)
        if machine.kernel == "intersection":
            sums = total(halves.at_most(scaled).at_least(scaled * -1), 1)
        else:
            # x + |w|, in a form that stores no second copy of the weights.
            magnitudes = (scaled + halves).at_least(scaled - halves)
            sums = total(scaled / magnitudes.at_least(1e-30) * halves, 1) * 2
    values = sums * machine.scales
    if machine.kernel.startswith("rbf"):
        values = exp((values / machine.gamma).at_most(MAX_EXPONENT))
    return ((values + machine.biases) * machine.gain).reshape(1, -1)


def with_looks(scores: Value, layout: Value, looks: Looks) -> Value:
    """As `models.reference.with_looks`."""
    gaps = layout - floats(looks.vectors)
    near = exp(total(gaps * gaps, 1) * -looks.gamma).reshape(1, -1)
    return scores * looks.word_share + dense(near, looks.weights.T) + looks.biases
