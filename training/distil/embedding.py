"""Pictures as unit vectors, whose dot product says how alike they look."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache

import numpy as np

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.cache import Cache
from edge_nsvm.training.distil.networks import Embed, Embeddings, Teacher
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.profiles import FAST

WORD_FEATURES = 2048


def embed(
    photos: Photos, teacher: Teacher | None, indices: Sequence[int] | None = None
) -> dict[int, Embeddings]:
    """Of each readable photo, by its index. With no teacher, the words stand in for one."""
    if teacher is None:
        return _embed_by_words(photos, indices)
    with closing(Cache()) as stored:

        def look(embedder: Callable[[], Embed], _: int, pixels: Pixels) -> Embeddings:
            """By its pixels, so that a picture which is cut from a video again is found."""
            key = teacher.key, pixels.shape, hashlib.sha256(pixels.tobytes()).digest()
            found = stored.arrays(key, lambda: {"halves": embedder()(pixels).astype(np.float16)})
            return found["halves"].astype(np.float32)

        return photos.map("Embedding pictures", lambda: cache(teacher.new_embedder), look, indices)


def _embed_by_words(photos: Photos, indices: Sequence[int] | None) -> dict[int, Embeddings]:
    """The histogram's square roots, shortened by feature hashing, which keeps dot products."""
    features, random = FAST.features, np.random.default_rng(0)
    vocabulary = FAST.learn_vocabulary(features, photos, 0)
    slots = random.integers(WORD_FEATURES, size=features.bins)
    signs = random.choice([-1.0, 1.0], features.bins)

    def look(extractor: Extractor, _: int, pixels: Pixels) -> Embeddings:
        words = extractor.extract(pixels)
        roots = signs[words.bins] * np.sqrt(words.values)
        sums = np.bincount(slots[words.bins], roots, WORD_FEATURES)
        return np.asarray(sums / max(float(np.linalg.norm(sums)), 1e-12), np.float32)

    def new_extractor() -> Extractor:
        return Extractor(features, vocabulary, start_workers())

    return photos.map("Reading pictures", new_extractor, look, indices)
