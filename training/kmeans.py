"""Flat k-means on SIFT descriptors, and the shortlists that make its words quick to find."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.features.sift._sift import Index
from edge_nsvm.features.sift.words import distances
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.cores import usable_cores

ITERATIONS = 10
_SAMPLES_PER_CENTRE = 256

Words = NDArray[np.uint16]


def assign(
    descriptors: Pixels,
    words: Pixels,
    guides: Pixels | None = None,
    shortlists: Words | None = None,
) -> Words:
    """Each descriptor's word, on the device's own kernel. Without guides, the exact nearest."""
    index = Index(words, guides, shortlists)

    def find(part: Pixels) -> Words:
        found = np.empty(len(part), np.uint16)
        index.find(part, found, np.empty(len(part), np.int32))
        return found

    with ThreadPoolExecutor(usable_cores()) as threads:
        return np.concatenate(list(threads.map(find, np.array_split(descriptors, usable_cores()))))


def kmeans(descriptors: Pixels, count: int, random: np.random.Generator) -> Pixels:
    """Lloyd's algorithm with exact search, for a few hundred centres."""
    sample = random.permutation(len(descriptors))[: _SAMPLES_PER_CENTRE * count]
    descriptors = descriptors[sample]
    centres = np.resize(descriptors, (count, descriptors.shape[1]))
    for _ in range(ITERATIONS):
        centres = _means(descriptors, assign(descriptors, centres), count, random)
    return centres


def learn_words(
    descriptors: Pixels,
    count: int,
    guide_count: int,
    listed: int,
    random: np.random.Generator,
    progress: Progress = silent,
) -> tuple[Pixels, Pixels, Words]:
    """Words, guides and shortlists.

    Lloyd's steps search through the shortlists too. One exact search half-way, and one at the end,
    find the words that a list lacks.
    """
    guides = kmeans(descriptors, guide_count, random)
    guide_of = assign(descriptors, guides).astype(np.intp)
    words = descriptors[np.resize(random.permutation(len(descriptors)), count)]
    votes: NDArray[np.number] = np.zeros((guide_count, count))
    for step in range(ITERATIONS + 1):
        if step in (ITERATIONS // 2, ITERATIONS):
            found = assign(descriptors, words)
        else:
            found = assign(
                descriptors, words, guides, _shortlists(votes, words, guides, 2 * listed)
            )
        votes = np.bincount(guide_of * count + found, minlength=votes.size).reshape(votes.shape)
        if step < ITERATIONS:
            words = _means(descriptors, found, count, random)
        progress("Learning words", step + 1, ITERATIONS + 1)
    return words, guides, _shortlists(votes, words, guides, listed)


def _means(descriptors: Pixels, found: Words, count: int, random: np.random.Generator) -> Pixels:
    """A centre that nothing chose starts again at a random descriptor."""
    sizes = np.bincount(found, minlength=count)
    members = np.split(np.argsort(found, kind="stable"), sizes.cumsum()[:-1])
    sums = np.array([descriptors[rows].sum(0, np.uint32) for rows in members])
    means = np.rint(sums / np.maximum(sizes, 1)[:, None])
    means[sizes == 0] = random.choice(descriptors, (sizes == 0).sum())
    return np.asarray(means, np.uint8)


def _shortlists(votes: NDArray[np.generic], words: Pixels, guides: Pixels, listed: int) -> Words:
    """The words that a guide's descriptors chose most often, then those nearest to the guide."""
    order = np.lexsort((distances(guides, words), np.negative(votes)))
    # A list longer than the vocabulary repeats words, which changes no choice.
    kept = order[:, np.arange(min(listed, 4096)) % len(words)]
    return np.ascontiguousarray(np.sort(kept), np.uint16)
