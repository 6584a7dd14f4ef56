"""The `paper` profile: the features of Sharma, Jurie and Pérez, and their vocabularies."""

from typing import Any

import numpy as np

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.settings import Block, Vocabulary
from edge_nsvm.features.sift.descriptors import PART, DenseSift
from edge_nsvm.features.sift.settings import PARTS, SiftSettings
from edge_nsvm.features.sift.words import KINDS
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.kmeans import learn_words
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.profiles import Profile

GRIDS = ((1, 1), (2, 2), (3, 1))
"""The spatial pyramid, as rows and columns."""
MAX_PHOTOS = 400
SAMPLES_PER_WORD = 64
SAMPLES_PER_PHOTO = 4000


def pyramid_blocks(*channels: str) -> tuple[Block, ...]:
    return tuple(Block(name, 1.0, rows, columns) for name in channels for rows, columns in GRIDS)


def sample_descriptors(settings: SiftSettings, photos: Photos, count: int, seed: int) -> Pixels:
    """Up to about `count`, spread evenly over photos and positions."""
    chosen = photos.sample(MAX_PHOTOS, seed)
    each = min(SAMPLES_PER_PHOTO, count // len(chosen) + 1)

    def sample(sift: DenseSift, index: int, pixels: Pixels) -> Pixels:
        sift.describe(pixels)
        random, found = np.random.default_rng([seed, index]), sift.descriptors
        return random.choice(found, min(each, len(found)), replace=False)

    samples = photos.map("Sampling", lambda: settings.dense_sift(start_workers()), sample, chosen)
    return np.concatenate(list(samples.values()))


def learn_vocabulary(settings: SiftSettings, photos: Photos, seed: int) -> Vocabulary:
    samples = sample_descriptors(settings, photos, SAMPLES_PER_WORD * settings.words, seed)
    vocabulary: dict[str, Any] = {}
    for channel in settings.channels:
        arrays = learn_words(
            np.ascontiguousarray(samples[:, : PARTS[channel] * PART]),
            settings.words,
            settings.guides,
            settings.shortlist,
            np.random.default_rng(seed),
            photos.progress,
        )
        vocabulary |= {f"{channel}_{kind}": each for kind, each in zip(KINDS, arrays, strict=True)}
    return vocabulary


FEATURES = SiftSettings(512 * 384, pyramid_blocks("grey", "colour"))
PAPER = Profile("paper", FEATURES, learn_vocabulary, augment=False)
