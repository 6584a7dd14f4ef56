"""The words stage: each descriptor's approximate nearest word, in every channel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_nsvm.common.stopwatch import Stopwatch
from edge_nsvm.features._native import WordMaps, Workers
from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.features.sift._sift import Index
from edge_nsvm.features.sift.descriptors import DenseSift
from edge_nsvm.pictures.frames import Image

KINDS = ("words", "guides", "shortlists")
"""A vocabulary has these arrays for each channel, named as `grey_words` is."""


def channel_arrays(vocabulary: Vocabulary, channel: str) -> list[Any]:
    return [vocabulary[f"{channel}_{kind}"] for kind in KINDS]


class SiftWords:
    def __init__(
        self, sift: DenseSift, channels: Sequence[str], vocabulary: Vocabulary, workers: Workers
    ) -> None:
        self._sift = sift
        self._indexes = [Index(workers, *channel_arrays(vocabulary, name)) for name in channels]
        self._laid_out_for: object = None

    def find(self, image: Image, stopwatch: Stopwatch) -> WordMaps:
        sift = self._sift
        sift.pyramid(image)
        stopwatch.lap("pyramid")
        sift.cells()
        stopwatch.lap("cells")
        if sift.levels is not self._laid_out_for:
            self._words = np.zeros((len(self._indexes), len(sift.descriptors)), np.uint16)
            self._scratch = np.empty(len(sift.descriptors), np.int32)
            self._maps = WordMaps.over(grid for row in self._words for grid in sift.by_level(row))
            self._laid_out_for = sift.levels
        sift.on_every_thread(self._find_share)
        stopwatch.lap("words")
        return self._maps

    def detail(self) -> int:
        return self._sift.strongest

    def _find_share(self, thread: int) -> None:
        share = self._sift.share(len(self._scratch), thread)
        for index, words in zip(self._indexes, self._words, strict=True):
            index.find(self._sift.descriptors[share], words[share], self._scratch[share])
