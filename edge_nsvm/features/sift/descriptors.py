"""The pyramid and cells stages: from an image to the SIFT descriptors of every level."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine._engine import Resizer, Workers
from edge_nsvm.features.sift._sift import Describer, mix
from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes

STEP = 3
CELL_SIDE = 4
PATCH = 21
PART = 128
BYTE_MAX = 127
UNIT = 248
"""The length of a plane's descriptor."""

# To luma, 128 + (R − G) / 2 and 128 + (R + G − 2B) / 4, in 256ths. The last column is added.
FROM_BGR = np.array([[29, 150, 77, 128], [0, -128, 128, 32768], [-128, 64, 64, 32832]], np.int32)
FROM_YUV = np.array(
    [[256, 0, 0, 0], [0, 44, 271, 32896 - 128 * 315], [0, -249, 44, 32896 + 128 * 205]], np.int32
)

Value = TypeVar("Value", bound=np.generic)
Outcome = TypeVar("Outcome")


class DenseSift:
    """Owns the buffers of one stream of images, and replaces them only when the size changes."""

    def __init__(
        self,
        level_sizes: Callable[[int, int], list[tuple[int, int]]],
        parts: int,
        least_norm: int,
        workers: Workers,
    ) -> None:
        self._level_sizes, self._parts, self._least_norm = level_sizes, parts, least_norm
        self._workers = workers
        self._helpers = ThreadPoolExecutor(workers.threads - 1) if workers.threads > 1 else None
        self._chroma_resizer = Resizer(workers)
        self._size: tuple[int, ...] = ()
        self._sizes: list[tuple[int, int]] = []
        self.levels: list[Pixels] = []
        """Each level's [plane][y][x]."""
        self.descriptors = np.empty((0, parts * PART), np.uint8)
        """Of all levels, in reading order. Each is [plane][cell row][cell column][direction]."""
        self.strongest = 0
        """The largest norm on the coarsest level's luma, where noise has been averaged away."""

    def describe(self, image: Image) -> list[Pixels]:
        """Each level's descriptors as [row][column][byte], valid until the next image."""
        self.pyramid(image)
        self.cells()
        return self._grids

    def pyramid(self, image: Image) -> None:
        if isinstance(image, YuvPlanes) and image.coding:
            mixed = FROM_BGR @ np.vstack([image.bgr_matrix(), [0, 0, 0, 1]])
            gains, origin = mixed[:, :3].round(), np.full(3, 128)
            offsets = mixed[:, 3] + (mixed[:, :3] - gains) @ origin
            sources, matrix = [image.y, image.u, image.v], np.c_[gains, offsets].astype(np.int32)
        elif isinstance(image, YuvPlanes):
            sources, matrix = [image.y, image.u, image.v][: self._parts], FROM_YUV
        else:
            sources = [image] if image.ndim == 2 else [image[..., i] for i in range(3)]
            matrix = FROM_BGR
        if sources[0].shape != self._size:
            self._lay_out(self._level_sizes(*sources[0].shape))
            self._size = sources[0].shape
        # A resizer keeps the taps of one size, and a camera's U and V may be smaller than its Y.
        resizers = (self._resizers[0], self._chroma_resizer, self._chroma_resizer)
        for resizer, source, plane in zip(resizers, sources, self._base, strict=False):
            resizer.resize(source, plane)
        if len(sources) == 3:
            mix(self._base, matrix)
        else:
            self._base[1 : self._parts] = 128
        for resizer, level in zip(self._resizers[1:], self.levels[1:], strict=True):
            for source, plane in zip(self.levels[0], level, strict=True):
                resizer.resize(source, plane)

    def cells(self) -> None:
        self.strongest = max(self.on_every_thread(self._describe_band))

    def by_level(self, values: NDArray[Value]) -> list[NDArray[Value]]:
        """Views, as each level's grid, of an array with an entry for each descriptor."""
        starts = accumulate((rows * columns for rows, columns in self._shapes), initial=0)
        return [
            values[start:end].reshape(*shape, *values.shape[1:])
            for (start, end), shape in zip(pairwise(starts), self._shapes, strict=True)
        ]

    def on_every_thread(self, work: Callable[[int], Outcome]) -> list[Outcome]:
        others = self._helpers.map(work, range(1, self._workers.threads)) if self._helpers else ()
        return [work(0), *others]

    def share(self, count: int, thread: int) -> slice:
        threads = self._workers.threads
        return slice(count * thread // threads, count * (thread + 1) // threads)

    def _describe_band(self, thread: int) -> int:
        strongest = 0
        for level, grid in zip(self.levels, self._grids, strict=True):
            rows, strongest = self.share(len(grid), thread), 0
            if rows.start < rows.stop:
                band = level[:, STEP * rows.start : STEP * (rows.stop - 1) + PATCH]
                describe = self._describers[thread].describe
                strongest, *_ = [describe(band[i], grid[rows], i) for i in range(self._parts)]
        return strongest

    def _lay_out(self, sizes: list[tuple[int, int]]) -> None:
        if sizes == self._sizes:
            return
        self._shapes = [((h - PATCH) // STEP + 1, (w - PATCH) // STEP + 1) for h, w in sizes]
        self._base = np.empty((3, *sizes[0]), np.uint8)
        self.levels = [self._base[: self._parts]]
        self.levels += [np.empty((self._parts, *size), np.uint8) for size in sizes[1:]]
        # The largest buffer goes before its successor comes.
        self._grids: list[Pixels] = []
        self.descriptors = self.descriptors[:0].copy()
        count = sum(rows * columns for rows, columns in self._shapes)
        self.descriptors = np.empty((count, self._parts * PART), np.uint8)
        self._grids = self.by_level(self.descriptors)
        self._resizers = [Resizer(self._workers) for _ in sizes]
        self._describers = [
            Describer(sizes[0][1], self._least_norm) for _ in range(self._workers.threads)
        ]
        self._sizes = sizes
