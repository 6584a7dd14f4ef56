"""The engine up to the histogram, in plain NumPy. Every kernel set must give these very bits."""

from math import isqrt
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.features.fast import (
    BRANCHES,
    BYTE_MAX,
    COARSE_CONTRAST_LIMITS,
    COLOURS,
    CONTRAST_LIMITS,
    GAINS,
    LAYOUT_FAINT,
    LAYOUT_PIXELS,
    LAYOUT_SMOOTHING,
    LBP_MARGIN,
    LUMA_WEIGHTS,
    PROJECTION_BITS,
    TRIANGLE,
    FastSettings,
    by_output,
)
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.pictures.frames import Image, YuvPlanes

Integers: TypeAlias = NDArray[np.int64]


def box_weights(source: int, target: int) -> Integers:
    """[target][source], in 128ths: a box around each output pixel, one source pixel at least."""
    centre, reach = (2 * np.arange(target)[:, None] + 1) * source, max(source, target)
    low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach, 2 * source * target)
    covered = np.clip(np.arange(source + 1) * 2 * target, low, high) - low
    return np.asarray(np.diff((128 * covered + (high - low) // 2) // (high - low)))


def resize(plane: NDArray[np.integer], height: int, width: int) -> Integers:
    down = (box_weights(plane.shape[0], height).astype(float) @ plane + 64) // 128
    across = (down @ box_weights(plane.shape[1], width).T + 64) // 128
    return np.asarray(across, np.int64)


def cells(luma: Integers, floor: int) -> Integers:
    gx, gy = luma[1:-1, 2:] - luma[1:-1, :-2], luma[2:, 1:-1] - luma[:-2, 1:-1]
    parts = []
    for own, following in ((gx, gy), (gy, -gx), (-gx, -gy), (-gy, gx)):
        parts += [own - abs(following), np.minimum(own, following)]
    pooled = np.stack(parts, -1).clip(0)
    for axis in (0, 1):
        pooled = sliding_window_view(pooled, 8, axis) @ np.array(TRIANGLE)
    squares = (pooled[::4, ::4] * GAINS >> 8) + floor
    return np.asarray(np.minimum(np.sqrt(squares), 127), np.int64)


def descriptors(cell_map: Integers) -> Integers:
    windows = sliding_window_view(cell_map, (4, 4, 8))
    return windows.reshape(*windows.shape[:2], 128)


def projected(descriptor_map: Integers, vocabulary: Vocabulary) -> Integers:
    """Each of a descriptor's four blocks of 2 × 2 cells, as 8 bytes."""
    size = descriptor_map.shape[:2]
    blocks = descriptor_map.reshape(*size, 2, 2, 2, 16).swapaxes(3, 4).reshape(*size, 4, 32)
    sums = blocks @ by_output(vocabulary["projection"]).T + vocabulary["projection_biases"].astype(
        int
    )
    values = (sums >> PROJECTION_BITS).clip(0, BYTE_MAX)
    return np.asarray(values.reshape(*size, 32), np.int64)


def shape_words(descriptor_map: Integers, vocabulary: Vocabulary, depth: int) -> Integers:
    centroids, wide = by_output(vocabulary["tree"]), "projection" not in vocabulary
    values = descriptor_map if wide else projected(descriptor_map, vocabulary)
    words = np.zeros(descriptor_map.shape[:2], np.int64)
    for level in range(depth):
        nodes = (BRANCHES**level - 1) // (BRANCHES - 1) + words
        keys = np.einsum("yxcd,yxd->yxc", centroids[nodes], values)
        if not wide:
            keys = (keys + vocabulary["tree_biases"][nodes]) & ~15 | np.arange(16)
        words = words * BRANCHES + keys.argmax(-1)
    return words


def lbp_words(luma: Integers, step: int) -> Integers:
    windows = sliding_window_view(luma, (3, 3))[::step]
    around = np.delete(windows.reshape(*windows.shape[:2], 9), 4, -1)
    return np.asarray((around > windows[..., 1, 1, None] + LBP_MARGIN) @ (1 << np.arange(8)))


def hue(difference: Integers, luma: Integers) -> Integers:
    steps = sum(64 * abs(difference) > share * (luma + 16) for share in (3, 9, 22))
    return np.asarray(3 + np.sign(difference) * steps)


def mean_of(plane: Integers) -> int:
    return int(plane.sum()) // plane.size


def recoded(image: Image, settings: FastSettings) -> Image:
    """Video's planes become full-range BT.601, at the first level's size."""
    if not (isinstance(image, YuvPlanes) and image.coding):
        return image
    rows, columns = settings.level_cells(*image.y.shape)[0]
    planes = [resize(plane, 4 * rows + 6, 4 * columns + 6) for plane in (image.y, image.u, image.v)]
    jpeg = YuvPlanes(image.y, image.u, image.v).bgr_matrix()[:, :3]
    matrix = np.rint(128 * np.linalg.solve(jpeg, image.bgr_matrix()[:, :3])).astype(int)
    values = (np.dstack(planes) - [16 * image.limited, 128, 128]) @ matrix.T + 64 >> 7
    y, u, v = np.moveaxis((values + np.array([0, 128, 128])).clip(0, 255).astype(np.uint8), 2, 0)
    return YuvPlanes(y, u, v)


def pyramid(image: Image, settings: FastSettings) -> tuple[list[Integers], Integers, Integers]:
    """Each level's luma, and the first level's blue and red."""
    pixels = image.y if isinstance(image, YuvPlanes) else image
    sizes = [(4 * r + 6, 4 * c + 6) for r, c in settings.level_cells(*pixels.shape[:2])]
    if isinstance(image := recoded(image, settings), YuvPlanes):
        pixels = image.y
    blue, green, red = (
        resize(pixels[..., i] if pixels.ndim == 3 else pixels, *sizes[0]) for i in range(3)
    )
    base = (np.stack([blue, green, red], -1) @ np.array(LUMA_WEIGHTS) + 64) >> 7
    return [resize(base, *size) for size in sizes], blue, red


def word_maps(image: Image, settings: FastSettings, vocabulary: Vocabulary) -> list[Integers]:
    planes, blue, red = pyramid(image, settings)
    base, levels = planes[0], [descriptors(cells(plane, settings.floor)) for plane in planes]
    shapes = [shape_words(level, vocabulary, settings.depth) for level in levels]
    if not settings.lbp_step:
        return shapes

    grid = shapes[0].shape
    luma = resize(base, *grid)
    mean = mean_of(luma)
    if isinstance(image := recoded(image, settings), YuvPlanes):
        u, v = resize(image.u, *grid), resize(image.v, *grid)
        blue, red = (u - 128) * 227 >> 7, (v - 128) * 179 >> 7
        mean_blue, mean_red = (mean_of(u) - 128) * 227 >> 7, (mean_of(v) - 128) * 179 >> 7
    else:
        b, r = resize(blue, *grid), resize(red, *grid)
        blue, red = b - luma, r - luma
        mean_blue, mean_red = mean_of(b) - mean, mean_of(r) - mean

    def balanced_hue(difference: Integers, mean_difference: int) -> Integers:
        limit = settings.cast_limit
        cast = np.clip(128 * mean_difference // (mean + 1), -limit, limit)
        return hue(difference - (cast * luma + 64 >> 7), luma)

    def steps(level: Integers, limits: tuple[int, ...]) -> Integers:
        scaled = np.array(limits) * isqrt(256 * (mean + 8)) >> 4
        return np.asarray(np.searchsorted(scaled, level.sum(-1)))

    chroma = hue(blue, luma) * 7 + hue(red, luma)
    balanced = balanced_hue(blue, mean_blue) * 7 + balanced_hue(red, mean_red)
    colour = np.searchsorted([mean * 45 >> 6, mean * 74 >> 6], luma) * 49 + balanced
    coarse = [shape >> 4 * (settings.depth - 2) for shape in shapes]
    return [
        *shapes,
        *(
            c * 4 + steps(level, COARSE_CONTRAST_LIMITS)
            for c, level in zip(coarse, levels, strict=True)
        ),
        (coarse[0] >> 4) * COLOURS + colour,
        steps(levels[0], CONTRAST_LIMITS) * COLOURS + colour,
        (luma * 7 >> 8) * 49 + chroma,
        lbp_words(base, settings.lbp_step),
    ]


def detail(image: Image, settings: FastSettings) -> int:
    """The strongest descriptor of the coarsest level, where noise has averaged out."""
    coarsest = pyramid(image, settings)[0][-1]
    return int(descriptors(cells(coarsest, settings.floor)).sum(-1).max())


def layout(image: Image, settings: FastSettings) -> Integers:
    small = resize(pyramid(image, settings)[0][0], LAYOUT_PIXELS, LAYOUT_PIXELS)
    smooth = np.tensordot(sliding_window_view(small, (3, 3)), LAYOUT_SMOOTHING) + 8 >> 4
    squares = cells(smooth, 0) ** 2
    joined = squares[..., :4] + squares[..., 4:]
    around = sliding_window_view(np.pad(joined.sum(2), 1, "edge"), (3, 3)).sum((2, 3))
    units = (8 * around + joined.sum() >> 6) + LAYOUT_FAINT
    return np.asarray(np.sqrt((joined << 13) // units[..., None]), np.int64).ravel()


def histogram(maps: list[Integers], settings: FeatureSettings) -> SparseHistogram:
    parts = []
    for placement in settings.placements():
        bins = np.concatenate([placement.bins_of(maps[i]).ravel() for i in placement.maps])
        counts = np.bincount(bins - placement.bins.start, minlength=len(placement.bins))
        unit = np.float32(placement.weight) / np.float32(bins.size)
        parts.append(counts.astype(np.float32) * unit)
    dense = np.concatenate(parts)
    return SparseHistogram(np.flatnonzero(dense).astype(np.uint32), dense[dense > 0])
