"""The compiled SIFT and its words in NumPy. Tests hold it to these integers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_nsvm.features.sift.descriptors import BYTE_MAX, CELL_SIDE, PART, STEP, UNIT
from edge_nsvm.features.sift.words import distances
from edge_nsvm.pictures.frames import Pixels

Integers = NDArray[np.int64]

_TRIANGLE = np.array([1, 2, 3, 4, 3, 2, 1])
_WINDOW = np.array([10311, 12998, 16384])[np.add.outer([0, 1, 1, 0], [0, 1, 1, 0])]


def mix(planes: Pixels, matrix: NDArray[np.int32]) -> Pixels:
    mixed = np.tensordot(matrix[:, :3], planes, 1) + matrix[:, 3, None, None]
    return np.asarray((mixed >> 8).clip(0, 255), np.uint8)


def shares(gx: Integers, gy: Integers) -> Integers:
    """Eight times a gradient's length, shared between the two nearest of 8 directions."""
    a, b = np.maximum(abs(gx), abs(gy)), np.minimum(abs(gx), abs(gy))
    excess = np.minimum(np.minimum(b, a - b), a * 85 >> 8)
    axis = np.where(abs(gx) < abs(gy), np.where(gy < 0, 6, 2), np.where(gx < 0, 4, 0))
    diagonal = np.where(gy < 0, np.where(gx < 0, 5, 7), np.where(gx < 0, 3, 1))
    one_hot = np.eye(8, dtype=np.int64)
    on_axis, on_diagonal = 8 * (a - b) - excess, (b * 181 >> 4) - excess
    return np.asarray(
        one_hot[axis] * on_axis[..., None] + one_hot[diagonal] * on_diagonal[..., None]
    )


def describe(plane: Pixels, least_norm: int) -> tuple[Pixels, int]:
    """Descriptors as [row][column][byte], and the largest norm before normalising."""
    p = plane.astype(np.int64)
    split = shares(p[1:-1, 2:] - p[1:-1, :-2], p[2:, 1:-1] - p[:-2, 1:-1])
    pooled = (sliding_window_view(split, 7, 0) @ _TRIANGLE + 8) >> 4
    cells = sliding_window_view(pooled, 7, 1) @ _TRIANGLE
    span = 3 * CELL_SIDE + 1
    patches = sliding_window_view(cells, (span, span, 8))[::STEP, ::STEP, 0]
    values = patches[:, :, ::CELL_SIDE, ::CELL_SIDE] * _WINDOW[..., None] >> 16
    values = values.reshape(*values.shape[:2], PART)

    first = _norms(values)
    values = np.minimum(values, np.where(first < least_norm, 0, (first + 2) // 5))
    second = _norms(values) + 1
    lift = 1 << (16 - np.frexp(second)[1].astype(np.int64))
    scaled = values * lift * ((UNIT << 22) // (second * lift)) >> 16
    return np.minimum((scaled + 32) >> 6, BYTE_MAX).astype(np.uint8), int(first.max())


def find_words(
    descriptors: Pixels, words: Pixels, guides: Pixels, shortlists: NDArray[np.uint16]
) -> Integers:
    listed = np.zeros((len(guides), len(words)), bool)
    np.put_along_axis(listed, shortlists.astype(np.intp), True, 1)
    allowed = listed[distances(descriptors, guides).argmin(1)]
    return np.asarray(np.where(allowed, distances(descriptors, words), np.inf).argmin(1))


def _norms(values: Integers) -> Integers:
    return np.asarray(np.sqrt((values * values).sum(-1, keepdims=True)), np.int64)
