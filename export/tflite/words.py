"""`features.reference.word_maps` as operators.

Every number is an integer below 2²⁴, which float32 holds exactly, so the words are the same.
"""

from collections.abc import Sequence

import numpy as np

from edge_nsvm.export.tflite.graph import Value, concatenate, floats, integers
from edge_nsvm.export.tflite.operators import (
    arange,
    argmax,
    dense,
    filtered,
    matmul,
    pooled,
    relu,
    total,
    weighted_sums,
    whole_sqrt,
)
from edge_nsvm.export.tflite.pyramid import Grid, level_cells, resized
from edge_nsvm.features import fast
from edge_nsvm.features.fast import BRANCHES, BYTE_MAX, COLOURS, PROJECTION_BITS, FastSettings
from edge_nsvm.features.settings import Vocabulary

_DESCRIPTOR = 128


def word_maps(
    picture: Grid, settings: FastSettings, vocabulary: Vocabulary
) -> tuple[Grid, list[Grid]]:
    """From RGB bytes, [y][x][channel], to the finest luma and the maps, each a vector of floats."""
    sizes = [(r * 4 + 6, c * 4 + 6) for r, c in level_cells(settings, picture)]
    rgb = resized(picture, *sizes[0])
    luma = weighted_sums(rgb.values.reshape(-1, 3), fast.LUMA_WEIGHTS[::-1]) + 64 >> 7
    base = rgb.holding(luma.reshape(rgb.rows, -1, 1))
    planes = [base, *(resized(base, *size) for size in sizes[1:])]
    levels = [_descriptors(_cells(plane, settings.floor)) for plane in planes]
    shapes = [level.holding(_shape_words(level, vocabulary, settings.depth)) for level in levels]
    if not settings.lbp_step:
        return base, shapes
    return base, [
        *shapes,
        *_appearance(rgb, base, levels, shapes, settings),
        _lbp_words(base, settings.lbp_step),
    ]


def layout(base: Grid) -> Value:
    """As `reference.layout`, in one row."""
    side = integers(fast.LAYOUT_PIXELS)
    small = resized(base, side, side).values.reshape(1, side, -1, 1)
    smooth = filtered(small, fast.LAYOUT_SMOOTHING[None]) + 8 >> 4
    cells = _cells(Grid(smooth, side - 2, side - 2), 0).values
    joined = dense(cells * cells, np.tile(np.eye(4), 2))
    places = np.arange(fast.LAYOUT_SIDE)
    line = sum(np.eye(len(places))[(places + step).clip(0, places[-1])] for step in (-1, 0, 1))
    sums = dense(weighted_sums(joined, np.ones(4)).reshape(1, -1), 8 * np.kron(line, line) + 1)
    units = ((sums >> 6) + fast.LAYOUT_FAINT).cast(np.int32).reshape(-1, 1)
    return whole_sqrt((joined.cast(np.int32) * 2**13 // units).cast(np.float32)).reshape(1, -1)


def _cells(plane: Grid, floor: int) -> Grid:
    gx = np.array([[0, 0, 0], [-1, 0, 1], [0, 0, 0]])
    turns = np.array([gx, gx.T, -gx, -gx.T])
    luma = plane.values.reshape(1, plane.rows, -1, 1)
    own, following = filtered(luma, turns), filtered(luma, np.roll(turns, -1, 0))
    parts = relu(concatenate([own - abs(following), own.at_most(following)], 3))
    sums = pooled(parts, np.outer(fast.TRIANGLE, fast.TRIANGLE), 4).reshape(-1, 8)
    in_turn = sums.take(integers([0, 4, 1, 5, 2, 6, 3, 7]), 1)
    cells = whole_sqrt((in_turn * fast.GAINS >> 8) + floor).at_most(127)
    return Grid(cells, (plane.rows - 6) // 4, (plane.columns - 6) // 4)


def _descriptors(cells: Grid) -> Grid:
    def places(rows: Value, columns: Value) -> Value:
        return (arange(rows) * cells.columns).reshape(-1, 1) + arange(columns).reshape(1, -1)

    rows, columns, four = cells.rows - 3, cells.columns - 3, integers(4)
    windows = places(rows, columns).reshape(-1, 1) + places(four, four).reshape(1, -1)
    return Grid(cells.values.take(windows).reshape(-1, _DESCRIPTOR), rows, columns)


def _projected(descriptors: Value, vocabulary: Vocabulary) -> Value:
    """Training keeps every sum within 16 bits, so none has to wrap."""
    blocks = descriptors.reshape(-1, 2, 2, 2, 16).transpose(0, 1, 3, 2, 4).reshape(-1, 32)
    sums = dense(blocks, fast.by_output(vocabulary["projection"]))
    values = sums + floats(vocabulary["projection_biases"]) >> PROJECTION_BITS
    return relu(values).at_most(BYTE_MAX).reshape(-1, 32)


def _shape_words(level: Grid, vocabulary: Vocabulary, depth: int) -> Value:
    nodes, wide = fast.by_output(vocabulary["tree"]), "projection" not in vocabulary
    values, width = level.values if wide else _projected(level.values, vocabulary), nodes.shape[2]

    def best(sums: Value, node: Value) -> Value:
        if wide:
            return argmax(sums)
        sums += floats(vocabulary["tree_biases"]).take(node)
        return argmax((sums >> 4) * BRANCHES + floats(np.arange(BRANCHES)))

    words = best(dense(values, nodes[0]), integers(0))
    # Scoring all 256 centroids of the second level takes less than copying 16 for each position.
    every = dense(values, nodes[1 : 1 + BRANCHES].reshape(-1, width))
    sums = every.reshape(-1, BRANCHES).take(arange(level.size) * BRANCHES + words)
    words = words * BRANCHES + best(sums, words + 1)
    if depth == 3:
        children = floats(nodes[1 + BRANCHES :]).take(words)
        sums = matmul(children, values.reshape(-1, 1, width), transposed=True)
        words = words * BRANCHES + best(sums.reshape(-1, BRANCHES), words + (1 + BRANCHES))
    return words.cast(np.float32)


def _appearance(
    rgb: Grid, base: Grid, levels: Sequence[Grid], shapes: Sequence[Grid], settings: FastSettings
) -> list[Grid]:
    grid = shapes[0]
    luma = resized(base, grid.rows, grid.columns).values.reshape(-1)
    colours = resized(rgb, grid.rows, grid.columns).values.reshape(-1, 3)
    blue, red = colours.take(2, 1), colours.take(0, 1)

    def mean_of(plane: Value) -> Value:
        return total(plane, 0).cast(np.int32) // grid.size

    whole_mean = mean_of(luma)
    mean = whole_mean.cast(np.float32)

    def steps(level: Grid, limits: tuple[int, ...]) -> Value:
        energy = weighted_sums(level.values, np.ones(_DESCRIPTOR))
        return _exceeded(energy, floats(limits) * whole_sqrt((mean + 8) * 256) >> 4)

    def balanced(plane: Value) -> Value:
        cast = ((mean_of(plane) - whole_mean) * 128 // (whole_mean + 1)).cast(np.float32)
        cast = cast.at_least(-settings.cast_limit).at_most(settings.cast_limit)
        return plane - (luma * cast + 64 >> 7)

    def hue(plane: Value) -> Value:
        difference = plane - luma
        limits = (luma + 16).reshape(-1, 1) * (3, 9, 22)
        return _exceeded(abs(difference) * 64, limits) * difference.at_least(-1).at_most(1) + 3

    chroma = hue(blue) * 7 + hue(red)
    colour = (
        _exceeded(luma, mean * (45, 74) >> 6) * 49 + hue(balanced(blue)) * 7 + hue(balanced(red))
    )
    coarse = [shape.values >> 4 * (settings.depth - 2) for shape in shapes]
    return [
        *(
            level.holding(c * 4 + steps(level, fast.COARSE_CONTRAST_LIMITS))
            for c, level in zip(coarse, levels, strict=True)
        ),
        grid.holding((coarse[0] >> 4) * COLOURS + colour),
        grid.holding(steps(levels[0], fast.CONTRAST_LIMITS) * COLOURS + colour),
        grid.holding((luma * 7 >> 8) * 49 + chroma),
    ]


def _exceeded(values: Value, limits: Value) -> Value:
    """How many of the limits each value is above."""
    above = relu(values.reshape(-1, 1) - limits).at_most(1)
    return weighted_sums(above, np.ones(limits.example.shape[-1]))


def _lbp_words(base: Grid, step: int) -> Grid:
    less_centre = (np.delete(np.eye(9), 4, 0) - np.eye(9)[4]).reshape(8, 3, 3)
    differences = filtered(base.values.reshape(1, base.rows, -1, 1), less_centre, step)
    bits = relu(differences - fast.LBP_MARGIN).at_most(1).reshape(-1, 8)
    words = weighted_sums(bits, 2 ** np.arange(8))
    return Grid(words, (base.rows - 3) // step + 1, base.columns - 2)
