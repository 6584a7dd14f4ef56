"""What training keeps of each photo: sparse histograms, and no pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import LAYOUT_PIXELS, FastSettings
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.models.looks import LAYOUT_ONLY
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.augmentations import (
    USUAL,
    Augmentation,
    Plan,
    augmented,
    moved,
)
from edge_nsvm.training.tasks.classify.solver.packed import PackedHistogram, pack

MOVED_LAYOUTS, MOST_MOVES = 6000, 32
"""In all, and of one photo."""


@dataclass(frozen=True)
class Example:
    index: int
    """Its place among the photos given, unreadable ones included."""
    label: int
    histograms: tuple[PackedHistogram, ...]
    """The original's first."""
    fingerprint: NDArray[np.uint8]
    detail: int
    layouts: NDArray[np.uint8]
    """The layout block of each histogram. Empty where layout is not tried."""
    moved_layouts: NDArray[np.uint8]
    plan: Plan = USUAL
    """What each histogram is of."""

    def of(self, *kinds: Augmentation) -> list[PackedHistogram]:
        pairs = zip(self.plan, self.histograms, strict=False)
        return [histogram for kind, histogram in pairs if kind in kinds]


def read_examples(
    photos: Photos,
    labels: Sequence[int],
    features: FeatureSettings,
    vocabulary: Vocabulary,
    plan: Plan,
    seed: int,
    with_layouts: bool = False,
) -> list[Example]:
    moves = min(MOVED_LAYOUTS // len(labels), MOST_MOVES)

    def read(tools: tuple[Extractor, Extractor], index: int, pixels: Pixels) -> Example:
        (extractor, small), random = tools, np.random.default_rng([seed, index])
        histograms, layouts, details = [], [], []
        for picture in augmented(pixels, plan, features.area, random):
            histograms.append(pack(extractor.extract(picture)))
            details.append(extractor.engine.detail)
            layouts += [extractor.engine.layout()] if with_layouts else []
        if with_layouts:
            layouts += [small.run(picture).layout() for picture in moved(pixels, moves, random)]
        own, others = np.split(np.array(layouts, np.uint8), [len(plan)])
        mark = fingerprint(pixels)
        return Example(index, labels[index], tuple(histograms), mark, details[0], own, others, plan)

    def new_extractors() -> tuple[Extractor, Extractor]:
        head, workers = LAYOUT_ONLY if with_layouts else None, start_workers()
        small = FastSettings(LAYOUT_PIXELS**2, (), (1000,), lbp_step=0)
        return (
            Extractor(features, vocabulary, workers, head=head),
            Extractor(small, {}, workers, head=head),
        )

    return list(photos.map("Reading photos", new_extractors, read).values())
