"""The one path from an image to its histogram, for training and for the device."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.stopwatch import Stopwatch
from edge_nsvm.features._native import Histogram, WordMaps, Workers
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.pictures.frames import Image


@dataclass(frozen=True)
class SparseHistogram:
    bins: NDArray[np.uint32]
    values: NDArray[np.float32]


def new_histogram(settings: FeatureSettings, workers: Workers) -> Histogram:
    table = [
        (p.maps.start, len(p.maps), p.block.shift, p.words, p.block.rows, p.block.columns, p.weight)
        for p in settings.placements()
    ]
    return Histogram(workers, table)


class Extractor:
    """Owns the buffers of one stream of images. Not for two threads at once."""

    def __init__(self, settings: FeatureSettings, vocabulary: Vocabulary, workers: Workers) -> None:
        self.finder = settings.word_finder(vocabulary, workers)
        self.histogram = new_histogram(settings, workers)

    def count(self, image: Image, stopwatch: Stopwatch) -> WordMaps:
        """Fill `histogram` in place, from an image that `frames.looked_at` gave."""
        maps = self.finder.find(image, stopwatch)
        self.histogram.count(maps)
        stopwatch.lap("histogram")
        return maps

    def kept(self) -> SparseHistogram:
        """A copy of the last histogram, which outlives the next image."""
        return SparseHistogram(self.histogram.bins(), self.histogram.values())

    def extract(self, image: Image) -> SparseHistogram:
        self.count(image, Stopwatch())
        return self.kept()
