"""The words stage: each descriptor's approximate nearest word, in every channel."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.features.sift._sift import Index
from edge_nsvm.features.sift.descriptors import DenseSift
from edge_nsvm.pictures.frames import Image, Pixels

KINDS = ("words", "guides", "shortlists")
"""A vocabulary has these arrays for each channel, named as `grey_words` is."""


def channel_arrays(vocabulary: Vocabulary, channel: str) -> list[Any]:
    return [vocabulary[f"{channel}_{kind}"] for kind in KINDS]


class SiftWords:
    def __init__(
        self, sift: DenseSift, channels: Sequence[str], vocabulary: Vocabulary, buffer_bytes: int
    ) -> None:
        self._sift, self.buffer_bytes = sift, buffer_bytes
        self._indexes = [Index(*channel_arrays(vocabulary, name)) for name in channels]
        self._laid_out_for: object = None

    def find(
        self, image: Image, lap: Callable[[str], None] = lambda stage: None
    ) -> tuple[NDArray[np.uint16], ...]:
        sift = self._sift
        sift.pyramid(image)
        lap("pyramid")
        sift.cells()
        lap("cells")
        if sift.levels is not self._laid_out_for:
            self._words = np.zeros((len(self._indexes), len(sift.descriptors)), np.uint16)
            self._scratch = np.empty(len(sift.descriptors), np.int32)
            self._maps = tuple(grid for row in self._words for grid in sift.by_level(row))
            self._laid_out_for = sift.levels
        sift.on_every_thread(self._find_share)
        lap("words")
        return self._maps

    def detail(self) -> int:
        return self._sift.strongest

    def _find_share(self, thread: int) -> None:
        share = self._sift.share(len(self._scratch), thread)
        for index, words in zip(self._indexes, self._words, strict=True):
            index.find(self._sift.descriptors[share], words[share], self._scratch[share])


def distances(descriptors: Pixels, centres: Pixels) -> NDArray[np.float32]:
    """Squared, less the descriptor's own square. Integers this small are exact in float32."""
    x, c = descriptors[:, : centres.shape[1]].astype(np.float32), centres.astype(np.float32)
    return np.asarray((c * c).sum(1) - 2 * x @ c.T)
