"""What training keeps of each photo: sparse histograms, and no pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.kernels import start_workers
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.augmentations import degraded, mirrored
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.solver.packed import PackedHistogram, pack


class Augmentation(IntEnum):
    ORIGINAL = 0
    MIRRORED = 1
    DEGRADED = 2
    MIRRORED_DEGRADED = 3


@dataclass(frozen=True)
class Example:
    index: int
    """Its place among the photos given, unreadable ones included."""
    label: int
    histograms: tuple[PackedHistogram, ...]
    """By `Augmentation`; perhaps the original alone."""
    fingerprint: NDArray[np.uint8]
    detail: int


def read_examples(
    photos: Photos,
    labels: Sequence[int],
    features: FeatureSettings,
    vocabulary: Vocabulary,
    augment: bool,
    seed: int,
) -> list[Example]:
    def read(extractor: Extractor, index: int, pixels: Pixels) -> Example:
        histograms = [extractor.extract(pixels)]
        detail = extractor.finder.detail()
        if augment:
            random = np.random.default_rng([seed, index])
            poor, other = (degraded(pixels, features.area, random) for _ in range(2))
            histograms += map(extractor.extract, (mirrored(pixels), poor, mirrored(other)))
        return Example(
            index, labels[index], tuple(map(pack, histograms)), fingerprint(pixels), detail
        )

    def new_extractor() -> Extractor:
        return Extractor(features, vocabulary, start_workers())

    return list(photos.map("Reading photos", new_extractor, read).values())
