"""What training keeps of each photo: sparse histograms, and no pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.augmentations import USUAL, Augmentation, Plan, augmented
from edge_nsvm.training.tasks.classify.solver.packed import PackedHistogram, pack


@dataclass(frozen=True)
class Example:
    index: int
    """Its place among the photos given, unreadable ones included."""
    label: int
    histograms: tuple[PackedHistogram, ...]
    """The original's first."""
    fingerprint: NDArray[np.uint8]
    detail: int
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
) -> list[Example]:
    def read(extractor: Extractor, index: int, pixels: Pixels) -> Example:
        histograms = [pack(extractor.extract(pixels))]
        detail, random = extractor.engine.detail, np.random.default_rng([seed, index])
        for picture in islice(augmented(pixels, plan, features.area, random), 1, None):
            histograms.append(pack(extractor.extract(picture)))
        return Example(index, labels[index], tuple(histograms), fingerprint(pixels), detail, plan)

    def new_extractor() -> Extractor:
        return Extractor(features, vocabulary, start_workers())

    return list(photos.map("Reading photos", new_extractor, read).values())
