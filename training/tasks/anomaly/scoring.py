"""The anomaly head in NumPy. The engine gives exactly these integers.

A measure has a value for each 2 × 2 positions. Training weighs the measures apart, through this.
"""

from math import isqrt
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_nsvm.models.heads.anomaly import (
    DISMISSED_CELLS,
    DISMISSED_PLACES,
    Alignment,
    Gaussians,
    Inspector,
)
from edge_nsvm.models.heads.network import FILTERS, INPUTS, Network
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.network.model import outputs

Integers: TypeAlias = NDArray[np.int32]

SAMPLES = 128
"""Along the picture's longer side, to find the part."""
AXIS = 1 << 12
"""The length of the vector that gives a part's direction."""
_SEARCH = 2
_ROOTS = np.sqrt(64 * np.arange(255)).astype(np.uint16)


def scores(head: Inspector, cells: Pixels) -> Integers:
    values = pooled(cells)
    total = weighed(network_measure(head.network, cells), head.knee, head.network_weight)
    distances = look_measure(head.means, head.gains, values)
    total += weighed(distances, head.place_knee, head.place_weight)
    if gaussians := head.gaussians:
        for index, (_, knee, weight, *_) in enumerate(gaussians.terms.tolist()):
            total += weighed(gaussian_measure(gaussians, index, values), knee, weight)
    if dismissed := head.dismissed:
        for terms, own, ceilings in zip(*vars(dismissed).values(), strict=True):
            if min(cells.shape[:2]) >= DISMISSED_CELLS and mismatch(cells, terms, own) <= terms[2]:
                near, part = around(cells, terms, total)
                np.minimum(near, head.limit - head.margin, out=near, where=near <= ceilings[part])
    return total


def weighed(values: Integers, knee: int, weight: int) -> Integers:
    return np.asarray(weight * np.maximum(values, 3 * knee + values >> 2), np.int32)


def network_measure(network: Network, cells: Pixels) -> Integers:
    return _summed(outputs(network, cells)[..., 0].astype(np.int32))


def pooled(cells: Pixels) -> Pixels:
    """Twice the mean of each position's 2 × 2 cells."""
    whole = cells[: cells.shape[0] // 2 * 2, : cells.shape[1] // 2 * 2].astype(np.uint16)
    pairs = whole[::2] + whole[1::2]
    return np.asarray(pairs[:, ::2] + pairs[:, 1::2] + 1 >> 1, np.uint8)


def stretched(table: NDArray[np.generic], rows: int, columns: int, axis: int = 0) -> Pixels:
    """The place under each position of a grid of another shape. `axis` is that of the rows."""
    for along, count in ((axis, rows), (axis + 1, columns)):
        if (size := table.shape[along]) != count:
            table = table.take((2 * np.arange(count) + 1) * size // (2 * count), along)
    return np.asarray(table)


def look_measure(means: Pixels, gains: Pixels, values: Pixels) -> Integers:
    """The Mahalanobis distance to the nearest look, by a diagonal covariance, in eighths."""
    rows, columns = values.shape[:2]
    looks = stretched(means.reshape(-1, *gains.shape), rows, columns, 1)
    gaps = (np.maximum(looks, values) - np.minimum(looks, values)).astype(np.uint16)
    terms = np.minimum(gaps * stretched(gains, rows, columns) >> 5, 511).astype(np.float32)
    # Exact, as the sums stay under 2 ** 24.
    squares = (terms * terms).reshape(-1, INPUTS) @ np.ones(INPUTS, np.float32)
    return np.asarray(np.sqrt(_summed(squares.reshape(looks.shape[:3])).min(0)), np.int32)


def window_parts(values: Pixels, height: int) -> Pixels:
    """For each window of 4 × 4 positions, the mean root of the values in each of its four parts.

    The root evens out how much dark and bright surfaces vary.
    """
    roots, width = _ROOTS.take(values), 4 // height
    rows, columns = roots.shape[0] - height + 1, roots.shape[1] - width + 1
    sums = sum(roots[y:, x:][:rows, :columns] for y, x in np.ndindex(height, width))
    means, rows, columns = np.asarray(sums + 2 >> 2, np.uint8), len(roots) - 3, roots.shape[1] - 3
    starts = [(y, x) for y in range(0, 4, height) for x in range(0, 4, width)]
    return np.concatenate([means[y:, x:][:rows, :columns] for y, x in starts], 2)


def gaussian_distances(gaussians: Gaussians, index: int, values: Pixels) -> Integers:
    """The Mahalanobis distance, as the root of its mean square over 3 × 3 windows, in twelfths."""
    if min(values.shape[:2]) < 4:
        return np.zeros(np.subtract(values.shape[:2], 1), np.int32)
    height, _, _, *shifts = gaussians.terms[index].tolist()
    parts = window_parts(values, height)
    weights = gaussians.weights[index].transpose(1, 3, 0, 2).reshape(4 * INPUTS, -1)
    sums = parts.reshape(-1, 4 * INPUTS).astype(np.float32) @ weights.astype(np.float32)
    white = sums.astype(np.int32) + gaussians.biases[index] >> np.repeat(np.int32(shifts), FILTERS)
    white = white.clip(0, 127) - 64
    squares = np.pad(np.einsum("ij,ij->i", white, white).reshape(parts.shape[:2]), 2, "edge")
    squares = squares[:-2] + squares[1:-1] + squares[2:]
    return np.asarray(np.sqrt(squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]), np.int32)


def gaussian_measure(gaussians: Gaussians, index: int, values: Pixels) -> Integers:
    """Over the picture's mean, as a part that is grainy all over is no fault."""
    distances = gaussian_distances(gaussians, index, values)
    distances = distances * stretched(gaussians.gains[index], *distances.shape) >> 8
    return np.asarray(np.maximum(distances - distances.sum() // distances.size, 0), np.int32)


def corner(cells: Pixels, terms: Integers) -> list[int]:
    """The top and left cell of a dismissed place."""
    sides = zip(terms[:2].tolist(), cells.shape[:2], strict=True)
    return [min(share * side >> 16, side - DISMISSED_CELLS) for share, side in sides]


def mismatch(cells: Pixels, terms: Integers, own: Pixels) -> int:
    """The least squared distance from a dismissed place's cells to those near it."""
    reach = DISMISSED_CELLS + _SEARCH
    near = cells[tuple(slice(max(at - _SEARCH, 0), at + reach) for at in corner(cells, terms))]
    gaps = sliding_window_view(near.astype(np.int32), own.shape) - own
    return int((gaps * gaps).sum((-3, -2, -1)).min())


def around(cells: Pixels, terms: Integers, total: Integers) -> tuple[Integers, tuple[slice, ...]]:
    """A view of the scores that a dismissed place covers, and which of its ceilings they have."""
    starts = [(at + 3) // 2 - DISMISSED_PLACES // 2 for at in corner(cells, terms)]
    near = total[tuple(slice(max(at, 0), at + DISMISSED_PLACES) for at in starts)]
    sides = zip(starts, near.shape, strict=True)
    return near, tuple(slice(max(-at, 0), max(-at, 0) + side) for at, side in sides)


def contrasts(pixels: Pixels) -> tuple[Integers, int]:
    """How far a grid of samples differs from the median of its border, and the grid's step."""
    step = -(-max(pixels.shape[:2]) // SAMPLES)
    samples = pixels[::step, ::step].astype(np.int32)
    grey = samples if samples.ndim == 2 else samples @ np.array([1, 2, 1], np.int32) >> 2
    border = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    return abs(grey - border[len(border) // 2]), step


def find_part(contrast: Integers, threshold: int, turns: int) -> tuple[int, int, int, int]:
    """Its centre's x and y in sixteenths of a sample, and its long axis, towards the thin end."""
    weights = (contrast - threshold).clip(0, threshold // 2 + 1).astype(np.int64)
    ys, xs = 16 * np.indices(weights.shape)
    if not (mass := int(weights.sum())):
        return 8 * weights.shape[1], 8 * weights.shape[0], AXIS, 0
    x, y = (int((weights * each).sum()) // mass for each in (xs, ys))
    xs, ys = xs - x, ys - y

    def moment(i: int, j: int) -> int:
        return int((weights * xs**i * ys**j).sum())

    # Twice the axis's angle is that of (a, b).
    a, b = _divided(moment(2, 0) - moment(0, 2), mass), _divided(2 * moment(1, 1), mass)
    if not (turns and (a or b)):
        return x, y, AXIS, 0
    length = isqrt(a * a + b * b)
    across, down = (length + a, b) if a >= 0 else (b, length - a)
    length = isqrt(across * across + down * down)
    across, down = _divided(AXIS * across, length), _divided(AXIS * down, length)
    c, s = _divided(across, 32), _divided(down, 32)
    terms = enumerate((s**3, 3 * c * s * s, 3 * c * c * s, c**3))
    sign = -1 if sum(factor * _divided(moment(i, 3 - i), mass) for i, factor in terms) < 0 else 1
    return x, y, sign * across, sign * down


def window_places(
    shape: tuple[int, ...], part: tuple[int, int, int, int], alignment: Alignment, area: int
) -> list[Integers]:
    """The x and y of each pixel of the aligned window, in 128ths of a pixel of the picture."""
    longer, (x, y, across, down) = max(shape[:2]), part
    step = -(-longer // SAMPLES)
    left, top, width, height = list(vars(alignment).values())[2:]
    # Finer than twice the working size would add nothing.
    scale = min(longer, 2 * isqrt((area << 24) // (width * height)))
    columns, rows = (max(1, side * scale >> 12) for side in (width, height))
    places = []
    for centre, along, beside, side in ((x, across, -down, shape[1]), (y, down, across, shape[0])):
        # As zone.c maps a quad, in 2 ** -26 of the picture.
        start = (centre * step + 8 << 20) + (left * along + top * beside) * longer
        first, right, below = (
            min(max(_divided(4 * length, side), -(1 << 28)), 1 << 28)
            for length in (start, width * along * longer, height * beside * longer)
        )
        starts = first + _divided(below, 2 * rows) * (2 * np.arange(rows)[:, None] + 1)
        shares = starts + _divided(right, 2 * columns) * (2 * np.arange(columns) + 1)
        places.append((shares.astype(np.float32) * np.float32(side * 2**-19)).astype(np.int32))
    return places


def aligned(
    pixels: Pixels, alignment: Alignment | None, area: int, layer: Pixels | None = None
) -> Pixels:
    """What the head looks at, for a working size of `area` pixels; or that of a `layer` over it."""
    picture, pixels = pixels, pixels if layer is None else layer
    if not alignment:
        return pixels
    part = find_part(contrasts(picture)[0], alignment.threshold, alignment.turns)
    height, width = pixels.shape[:2]
    xs, ys = window_places(pixels.shape, part, alignment, area)
    xs, ys = (xs - 64).clip(0, 128 * (width - 1)), (ys - 64).clip(0, 128 * (height - 1))
    column, row = np.maximum(xs - 1, 0) >> 7, np.maximum(ys - 1, 0) >> 7
    right, below = (xs - 128 * column)[..., None], (ys - 128 * row + 1 >> 1)[..., None]
    flat, at, beside = pixels.reshape(height * width, -1), row * width + column, int(width > 1)
    upper, lower = (
        flat.take(each, 0) * (128 - right) + flat.take(each + beside, 0) * right
        for each in (at, at + width * (height > 1))
    )
    sums = upper * (64 - below) + lower * below + 4096 >> 13
    return np.asarray(sums.reshape(*xs.shape, *pixels.shape[2:]), np.uint8)


def _divided(dividend: int, divisor: int) -> int:
    """Towards zero, as in C."""
    return abs(dividend) // divisor * (-1 if dividend < 0 else 1)


def _summed(values: NDArray[np.number]) -> Integers:
    pairs = values[..., :-1, :] + values[..., 1:, :]
    return np.asarray(pairs[..., :-1] + pairs[..., 1:], np.int32)
