"""The fast features: dense SIFT read in place from a grid of cells, with contrast and colour."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.stopwatch import Stopwatch
from edge_nsvm.features._native import Front, WordMaps, Workers
from edge_nsvm.features.settings import Channel, FeatureSettings, Vocabulary
from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes

BRANCHES = 16
CENTROID_MAX = 63
COLOURS = 3 * 7 * 7


@dataclass(frozen=True)
class FastSettings(FeatureSettings):
    scales: tuple[int, ...] = (1000, 707, 500, 354)
    """Each level's side, in thousandths of the working size."""
    depth: int = 3
    """The vocabulary tree has 16 ** depth words."""
    floor: int = 4
    """Added under each cell's square root, so that faint noise makes no shape."""
    grain_step: int = 4
    """Rows between grain words. 0 leaves only the shape channel."""
    cast_limit: int = 0
    """The most of a picture's mean tint, in 128ths, that is taken as the light's and removed."""

    def __post_init__(self) -> None:
        require_range("the number of scales", len(self.scales), 1, 8)
        for scale in self.scales:
            require_range("a scale", scale, 50, min(self.scales[0], 1000))
        require_range("depth", self.depth, 2, 3)
        require_range("floor", self.floor, 0, 1024)
        require_range("grain_step", self.grain_step, 0, 16)
        require_range("cast_limit", self.cast_limit, 0, 64)
        super().__post_init__()

    @property
    def channels(self) -> Mapping[str, Channel]:
        shape = {"shape": Channel(BRANCHES**self.depth, len(self.scales))}
        appearance = {
            "contrast": Channel(256 * 4, len(self.scales)),
            "colour_shape": Channel(BRANCHES * COLOURS, 1),
            "colour_contrast": Channel(8 * COLOURS, 1),
            "tone": Channel(7 * 7 * 7, 1),
            "grain": Channel(256, 1),
        }
        return shape | appearance if self.grain_step else shape

    @property
    def tree_shape(self) -> tuple[int, int, int, int]:
        """Nodes, groups of 4 descriptor bytes, children, bytes."""
        return (BRANCHES**self.depth - 1) // (BRANCHES - 1), 32, BRANCHES, 4

    def level_cells(self, height: int, width: int) -> list[tuple[int, int]]:
        """Rows and columns of cells. A level has 4 * cells + 6 pixels each way."""
        rows, columns = self.working_size(height, width)
        return [
            (max(4, rows * scale // 4000 - 1), max(4, columns * scale // 4000 - 1))
            for scale in self.scales
        ]

    def check_vocabulary(self, vocabulary: Vocabulary) -> None:
        tree = vocabulary.get("tree")
        if tree is None or tree.dtype != np.int8 or tree.shape != self.tree_shape:
            raise EdgeNsvmError(f"the vocabulary is not an int8 tree of shape {self.tree_shape}")
        if int(tree.min()) < -CENTROID_MAX or int(tree.max()) > CENTROID_MAX:
            raise EdgeNsvmError(f"the vocabulary has values past ±{CENTROID_MAX}")

    def word_finder(self, vocabulary: Vocabulary, workers: Workers) -> "FastWords":
        return FastWords(self, vocabulary, workers)

    def buffer_bytes(self, threads: int) -> int:
        # Planes and grids take under 6 bytes a pixel and level; a strip takes 256 bytes a column.
        return 6 * self.area * len(self.scales) + threads * 256 * 8500


class FastWords:
    def __init__(self, settings: FastSettings, vocabulary: Vocabulary, workers: Workers) -> None:
        self._settings = settings
        tree = np.ascontiguousarray(vocabulary["tree"], np.int8).ravel()
        self._front = Front(
            workers, tree, settings.depth, settings.floor, settings.grain_step, settings.cast_limit
        )
        self._size: tuple[int, ...] = ()

    def find(self, image: Image, stopwatch: Stopwatch) -> WordMaps:
        self._pyramid(image)
        stopwatch.lap("pyramid")
        self._front.cells()
        stopwatch.lap("cells")
        self._front.words()
        stopwatch.lap("words")
        return self._front

    def detail(self) -> int:
        return self._front.detail()

    def cell_maps(self, image: Image) -> list[Pixels]:
        """Each level's cells as [row][column][direction]. A descriptor is 4 × 4 of them."""
        self._pyramid(image)
        self._front.cells()
        return self._front.cell_maps()

    def _pyramid(self, image: Image) -> None:
        planes = (image.y, image.u, image.v) if isinstance(image, YuvPlanes) else (image,)
        size = planes[0].shape[:2]
        if size != self._size:
            self._front.set_levels(self._settings.level_cells(*size))
            self._size = size
        self._front.pyramid(*planes)
