"""The one path from an image into the engine, for training and for the device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine._engine import DEFAULT_UNKNOWN, Engine, ViewPose, Workers
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.engine.tables import Tables, completed, file_bytes
from edge_nsvm.features.settings import MAX_ASPECT, FeatureSettings, Vocabulary
from edge_nsvm.pictures.frames import Image, Pixels, View, looked_at
from edge_nsvm.pictures.zones import Corners, before_view

_WHOLE = View()
_WIDEST = 8192


@dataclass(frozen=True)
class SparseHistogram:
    bins: NDArray[np.uint32]
    values: NDArray[np.float32]


class Extractor:
    """Owns the buffers of one stream of images. Not for two threads at once.

    With an empty vocabulary it stops at the cells. With a `head`'s tables it goes on to a verdict.
    """

    def __init__(
        self,
        settings: FeatureSettings,
        vocabulary: Vocabulary,
        workers: Workers,
        *,
        view: View = _WHOLE,
        head: Tables | None = None,
        unknown: float = DEFAULT_UNKNOWN,
        thresholds: Sequence[float] | None = None,
    ) -> None:
        tables = settings.tables(vocabulary) | view.tables() | (head or {})
        self.engine = Engine(file_bytes(completed(tables)), workers, unknown, thresholds)
        self._finder, self._view = settings.word_finder(vocabulary, workers), view

    @property
    def buffer_bytes(self) -> int:
        """The most that it allocates for pictures of up to 8,192 pixels a side."""
        if self._finder:
            return self._finder.buffer_bytes
        sides = (_WIDEST // MAX_ASPECT, _WIDEST)
        return max(self.engine.arena_bytes(width, height, 4) for width in sides for height in sides)

    def run(
        self,
        image: Image,
        rgb: bool = False,
        corners: Corners | None = None,
        pose: ViewPose | None = None,
    ) -> Engine:
        """The engine, which holds this frame until the next."""
        if self._finder is None:
            self.engine.run_image(image, rgb, corners, pose)
        else:
            self.engine.start()
            image = before_view(image, self._view, corners, pose)
            maps = self._finder.find(looked_at(image, self._view, rgb), self.engine.lap)
            self.engine.run_maps(maps, self._finder.detail())
        return self.engine

    def extract(self, image: Image) -> SparseHistogram:
        return SparseHistogram(*self.run(image).histogram())

    def word_maps(self, image: Image) -> list[NDArray[np.uint16]]:
        return self.run(image).word_maps()

    def cell_maps(self, image: Image) -> list[Pixels]:
        """Each level's cells as [row][column][direction]. It needs an empty vocabulary."""
        return self.run(image).cell_maps()


def histogram_engine(settings: FeatureSettings, head: Tables) -> Engine:
    """For `run_histogram`, by which training tries a machine or a detector on kept histograms."""
    return Engine(file_bytes(completed(settings.block_tables() | head)), start_workers())
