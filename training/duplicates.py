"""Finding near-duplicates, such as neighbouring video frames or a photo saved twice.

A fingerprint is the 8×8 lowest frequencies of the grey picture, each weighted by its frequency so
that the light's broad gradient, which distinct photos share, does not outweigh their content.
Two photos are near-duplicates when the cosine of their fingerprints reaches `SIMILARITY`.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_nsvm.pictures.frames import Pixels

FINGERPRINT_BYTES = 64
SIMILARITY = 0.9
"""docs/evaluating.md has what this catches, and what it catches wrongly."""

_WEIGHTS = np.hypot(*np.mgrid[:8, :8]).ravel()
_FLAT = 8.0
"""Stands in for the mean, at about the size of rounding noise, so that blank pictures match."""
_BLOCK = 512
_SORTED_ORDERS = 8


def fingerprint(pixels: Pixels) -> NDArray[np.uint8]:
    """64 bytes that hardly change with size, exposure, noise or compression."""
    rows, columns = (max(1, side // 256) for side in pixels.shape[:2])
    small = cv2.resize(pixels[::rows, ::columns], (32, 32), interpolation=cv2.INTER_AREA)
    grey = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    spectrum = cv2.dct(grey.astype(np.float32))[:8, :8].ravel() * _WEIGHTS
    spectrum[0] = _FLAT
    return np.asarray(np.rint(128 + 127 * spectrum / np.abs(spectrum).max()), np.uint8)


def group_duplicates(fingerprints: ArrayLike, labels: ArrayLike) -> NDArray[np.intp]:
    """A group number from 0 for each photo. A chain of near-duplicates in a class is one group.

    A whole class can be one group, as when a fixed camera watched a still scene.
    """
    directions, classes = _directions(fingerprints), np.asarray(labels)
    roots = np.arange(len(classes))
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        for block in _blocks(directions[members]):
            photos = members[block]
            first, second = np.nonzero(directions[photos] @ directions[photos].T >= SIMILARITY)
            _join(roots, photos[first], photos[second])
    return np.unique(_find(roots, np.arange(len(roots))), return_inverse=True)[1]


def has_duplicate(fingerprints: ArrayLike, among: ArrayLike) -> NDArray[np.bool_]:
    """For each of `fingerprints`, whether `among` holds a near-duplicate of it."""
    directions, others = _directions(fingerprints), _directions(among)
    found = np.zeros(len(directions), bool)
    for start in range(0, len(others), _BLOCK):
        found |= (directions @ others[start : start + _BLOCK].T >= SIMILARITY).any(axis=1)
    return found


def steadiness(fingerprints: ArrayLike, labels: ArrayLike) -> float:
    """The mean cosine between two photos of a class: near 1 for a fixed scene, else near 0."""
    directions, classes = _directions(fingerprints), np.asarray(labels)
    groups = (directions[classes == label] for label in np.unique(classes))
    means = [((g.sum(0) ** 2).sum() - len(g)) / (len(g) * (len(g) - 1)) for g in groups]
    return max(float(np.mean(means)), 0.0)


def _directions(fingerprints: ArrayLike) -> NDArray[np.float32]:
    centred = np.asarray(fingerprints, np.float32).reshape(-1, FINGERPRINT_BYTES) - 128
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(lengths, 1), np.float32)


def _blocks(directions: NDArray[np.float32]) -> Iterator[NDArray[np.intp]]:
    """Sets of photos to compare pair by pair: a small class whole, and a large one in pieces.

    The pieces are runs in file order, where a video's frames are neighbours, and in orders by the
    sides of random planes, where similar directions mostly are.
    """
    orders = [np.arange(len(directions))]
    if len(directions) > _BLOCK:
        planes = np.random.default_rng(0).normal(size=(_SORTED_ORDERS, 16, FINGERPRINT_BYTES))
        orders += [np.lexsort(each @ directions.T > 0) for each in planes]
    for order in orders:
        for start in range(0, max(len(order) - _BLOCK // 2, 1), _BLOCK // 2):
            yield order[start : start + _BLOCK]


def _join(roots: NDArray[np.intp], first: NDArray[np.intp], second: NDArray[np.intp]) -> None:
    """Union-find on many pairs at once. A root only ever points lower, so no cycle can form."""
    while len(first):
        first, second = _find(roots, first), _find(roots, second)
        apart = first != second
        first, second = first[apart], second[apart]
        roots[np.maximum(first, second)] = np.minimum(first, second)


def _find(roots: NDArray[np.intp], photos: NDArray[np.intp]) -> NDArray[np.intp]:
    while True:
        parents = roots[photos]
        grandparents = roots[parents]
        if np.array_equal(parents, grandparents):
            return parents
        roots[photos] = grandparents
