"""The vocabulary tree: spherical k-means, 16 ways at each level, on the device's own kernel.

Clusters are found in a partly whitened space, which lifts the weak directions of SIFT. The
largest (Wx)·c is the largest x·(Wc), so the whitening folds into the centroids and costs the
device nothing.
"""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_nsvm.features._native import Workers
from edge_nsvm.features.fast import BRANCHES, CENTROID_MAX, FastSettings, FastWords
from edge_nsvm.features.kernels import start_workers
from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.solver._passes import sum_descriptors

WHITENING = 0.4
"""0 leaves the descriptors as they are; 1 gives their strong directions equal variance."""
ITERATIONS = 6
SAMPLES_PER_NODE = 8192
MAX_PHOTOS = 400
MAX_SAMPLES = 300_000
SAMPLES_PER_PHOTO = 1500


def learn_vocabulary(settings: FastSettings, photos: Photos, seed: int) -> Vocabulary:
    chosen = photos.sample(MAX_PHOTOS, seed)
    count = min(SAMPLES_PER_PHOTO, MAX_SAMPLES // len(chosen))
    no_tree = {"tree": np.zeros(settings.tree_shape, np.int8)}

    def sample(finder: FastWords, index: int, pixels: Pixels) -> Pixels:
        random = np.random.default_rng([seed, index])
        return sample_descriptors(finder.cell_maps(pixels), count, random)

    def new_finder() -> FastWords:
        return settings.word_finder(no_tree, start_workers())

    descriptors = np.concatenate(list(photos.map("Sampling", new_finder, sample, chosen).values()))
    np.random.default_rng(seed).shuffle(descriptors.view("V128").ravel())
    photos.progress("Learning words", 0, 1)
    with ThreadPoolExecutor(usable_cores()) as threads:
        tree = _learn_tree(descriptors, settings.depth, start_workers(), threads)
    photos.progress("Learning words", 1, 1)
    return {"tree": tree}


def sample_descriptors(
    cell_maps: Sequence[Pixels], count: int, random: np.random.Generator
) -> Pixels:
    """About `count` descriptors, spread evenly over the positions of all levels."""
    windows = [sliding_window_view(cells, (4, 4, 8)) for cells in cell_maps]
    share = min(1.0, count / sum(level.shape[0] * level.shape[1] for level in windows))
    return np.concatenate(
        [level[random.random(level.shape[:2]) < share].reshape(-1, 128) for level in windows]
    )


def _learn_tree(
    descriptors: Pixels, depth: int, workers: Workers, threads: Executor
) -> NDArray[np.int8]:
    metric = _whitened_metric(descriptors[: 2 * SAMPLES_PER_NODE])
    parts = np.array_split(descriptors, len(descriptors) // SAMPLES_PER_NODE + 1)
    scales = np.concatenate(list(threads.map(lambda part: _inverse_norms(part, metric), parts)))
    split = partial(_split, descriptors, scales, metric, workers)
    nodes: list[NDArray[np.int8]] = []
    groups = [np.arange(len(descriptors))]
    for _ in range(depth):
        level = list(threads.map(split, groups))
        nodes += [node for node, _ in level]
        groups = [group for _, children in level for group in children]
    return np.stack(nodes)


def _whitened_metric(descriptors: Pixels) -> NDArray[np.float32]:
    """WᵀW. The weaker half of the directions, which is mostly noise, is not lifted further."""
    unit = descriptors / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1)
    variances, axes = np.linalg.eigh(unit.T @ unit / len(unit))
    variances = np.maximum(variances, max(float(np.median(variances)), 1e-6))
    return np.asarray((axes * variances**-WHITENING) @ axes.T, np.float32)


def _inverse_norms(
    vectors: NDArray[np.generic], metric: NDArray[np.float32]
) -> NDArray[np.float32]:
    vectors = vectors.astype(np.float32)
    return np.asarray((np.einsum("ij,ij->i", vectors @ metric, vectors) + 1e-6) ** -0.5, np.float32)


def _node(centres: NDArray[np.float32], metric: NDArray[np.float32]) -> NDArray[np.int8]:
    """Removing the siblings' mean changes no choice, and leaves int8 for their differences."""
    centroids = centres @ metric * _inverse_norms(centres, metric)[:, None]
    centroids -= centroids.mean(0)
    centroids *= CENTROID_MAX / max(float(abs(centroids).max()), 1e-4)
    return np.ascontiguousarray(centroids.round().reshape(BRANCHES, 32, 4).swapaxes(0, 1), np.int8)


def _split(
    descriptors: Pixels,
    scales: NDArray[np.float32],
    metric: NDArray[np.float32],
    workers: Workers,
    group: NDArray[np.intp],
) -> tuple[NDArray[np.int8], list[NDArray[np.intp]]]:
    """One node, and the members of `group` that go to each child."""
    if not len(group):
        return np.zeros((32, BRANCHES, 4), np.int8), [group] * BRANCHES
    members = descriptors[group]
    sample, sample_scales = members[:SAMPLES_PER_NODE], scales[group[:SAMPLES_PER_NODE]]
    # The descriptors are shuffled, so the first ones are a random start.
    centres = np.resize(sample, (BRANCHES, 128)).astype(np.float32)
    for _ in range(ITERATIONS):
        children = workers.choose_children(sample, _node(centres, metric))
        sums = sum_descriptors(sample, sample_scales, children)
        centres = np.where(sums.any(1, keepdims=True), sums, centres)
    node = _node(centres, metric)
    children = workers.choose_children(members, node)
    return node, [group[children == child] for child in range(BRANCHES)]
