"""What training keeps of each photo: sparse histograms, and no pixels."""

import hashlib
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
from edge_nsvm.training.cache import Arrays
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

MOVED_LAYOUTS, MOVES = 8000, (0, 1, 2, 4, 8, 16, 32)
"""In all, and of one photo. That goes in steps, so that a few more photos seldom change it."""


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
    moves = max(count for count in MOVES if count * len(labels) <= MOVED_LAYOUTS)

    def read(tools: tuple[Extractor, Extractor], _: int, pixels: Pixels) -> Arrays:
        (extractor, small), mark = tools, fingerprint(pixels)
        random = np.random.default_rng([seed, *mark.view("<u4")])
        codes, layouts, details = {}, [], []
        for place, picture in enumerate(augmented(pixels, plan, features.area, random)):
            codes[str(place)] = pack(extractor.extract(picture)).codes
            details.append(extractor.engine.detail)
            layouts += [extractor.engine.layout()] if with_layouts else []
        if with_layouts:
            layouts += [small.run(picture).layout() for picture in moved(pixels, moves, random)]
        return codes | {
            "mark": mark,
            "details": np.array(details),
            "layouts": np.array(layouts, np.uint8),
        }

    def new_extractors() -> tuple[Extractor, Extractor]:
        head, workers = LAYOUT_ONLY if with_layouts else None, start_workers()
        small = FastSettings(LAYOUT_PIXELS**2, (), (1000,), lbp_step=0)
        return (
            Extractor(features, vocabulary, workers, head=head),
            Extractor(small, {}, workers, head=head),
        )

    words = [hashlib.sha256(vocabulary[name].tobytes()).digest() for name in sorted(vocabulary)]
    settings = features, words, plan, seed, with_layouts, moves
    return [
        Example(
            index,
            labels[index],
            tuple(PackedHistogram(found[str(place)]) for place in range(len(plan))),
            found["mark"],
            int(found["details"][0]),
            found["layouts"][: len(plan)],
            found["layouts"][len(plan) :],
            plan,
        )
        for index, found in photos.cached_map(
            "Reading photos", new_extractors, read, settings
        ).items()
    ]
