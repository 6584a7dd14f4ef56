"""The vocabulary: a projection of 2 × 2 cells by PCA, and a tree by spherical k-means.

Clusters are found in a partly whitened space, which lifts the weak directions of SIFT. The
largest (Wx)·c is the largest x·(Wc), so the whitening folds into the centroids and costs the
device nothing. Weights are scaled so that no sum on the device leaves 16 bits.
"""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import BRANCHES, BYTE_MAX, COMPONENTS, PROJECTION_BITS, FastSettings
from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.photos import Photos

WHITENING = 0.4
"""0 leaves the descriptors as they are; 1 gives their strong directions equal variance."""
ITERATIONS = 6
SAMPLES_PER_NODE = 8192
VOCABULARY_PHOTOS = 400
MAX_SAMPLES = 300_000
SAMPLES_PER_PHOTO = 1500
CLIPPED_SHARE = 0.002
"""Of the sampled blocks, at each end of each component's range."""
LEAST_RANGE = 100.0
"""So that a projection learned in dull light has room for sunshine."""
_SUM_MAX = 32767 - 32 * BYTE_MAX // 2
"""What 16 bits hold, less what rounding 32 weights can add."""

Floats: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class _Projection:
    weights: Floats
    """[component][cell byte], in whole numbers."""
    zeros: Floats
    """The byte that stands for 0 in each component."""

    @property
    def gains(self) -> Floats:
        return np.asarray(np.linalg.norm(self.weights, axis=1) / 2**PROJECTION_BITS)

    def applied(self, descriptors: Pixels) -> NDArray[np.float16]:
        """From [descriptor][block][cell byte], to the cells' units, but clipped as bytes are."""
        values = descriptors.reshape(-1, 32) @ (self.weights.T / 2**PROJECTION_BITS)
        values = values.clip(-self.zeros, BYTE_MAX - self.zeros) / self.gains
        return np.asarray(values.reshape(-1, 4 * COMPONENTS), np.float16)


def learn_vocabulary(settings: FastSettings, photos: Photos, seed: int) -> Vocabulary:
    # A shallower tree has fewer nodes to fill.
    budget = MAX_SAMPLES // 4 ** (3 - settings.depth)
    chosen = photos.sample(VOCABULARY_PHOTOS, seed)
    count = min(SAMPLES_PER_PHOTO, budget // len(chosen))

    def sample(extractor: Extractor, index: int, pixels: Pixels) -> Pixels:
        random = np.random.default_rng([seed, index])
        return sample_descriptors(extractor.cell_maps(pixels), count, random)

    def new_extractor() -> Extractor:
        return Extractor(settings, {}, start_workers())

    samples = list(photos.map("Sampling", new_extractor, sample, chosen).values())
    photos.progress("Learning words", 0, 1)
    every = sum(map(len, samples)) // (2 * SAMPLES_PER_NODE) + 1
    projection = _learn_projection(np.concatenate([part[::every, 0] for part in samples]))
    descriptors = np.concatenate([projection.applied(samples.pop()) for _ in range(len(samples))])
    np.random.default_rng(seed).shuffle(descriptors.view("V64").ravel())
    with ThreadPoolExecutor(usable_cores()) as threads:
        centroids = _learn_tree(descriptors, settings.depth, threads)
    photos.progress("Learning words", 1, 1)
    return _quantised(projection, centroids)


def sample_descriptors(
    cell_maps: Sequence[Pixels], count: int, random: np.random.Generator
) -> Pixels:
    """About `count`, spread evenly over all levels, as [descriptor][2 × 2 block][cell byte]."""
    windows = [sliding_window_view(cells, (4, 4, 8)) for cells in cell_maps]
    share = min(1.0, count / sum(level.shape[0] * level.shape[1] for level in windows))
    chosen = np.concatenate([level[random.random(level.shape[:2]) < share] for level in windows])
    return chosen.reshape(-1, 2, 2, 2, 16).swapaxes(2, 3).reshape(-1, 4, 32)


def _second_moments(vectors: NDArray[np.generic]) -> tuple[Floats, Floats]:
    """The eigenvalues and axes of the vectors' directions, the weakest first."""
    floats = vectors.astype(np.float32)
    unit = floats / (np.linalg.norm(floats, axis=1, keepdims=True) + 1)
    variances, axes = np.linalg.eigh(unit.T @ unit / len(unit))
    return variances, axes


def _learn_projection(blocks: Pixels) -> _Projection:
    axes = _second_moments(blocks)[1][:, ::-1][:, :COMPONENTS].T
    low, high = np.quantile(blocks @ axes.T, (CLIPPED_SHARE, 1 - CLIPPED_SHARE), axis=0)
    low, high = np.minimum(low, 0), np.maximum(high, 0)
    spans = np.maximum(high - low, LEAST_RANGE)
    zeros = np.round(BYTE_MAX * (0.5 - (low + high) / (2 * spans))).clip(0, BYTE_MAX)
    reach = BYTE_MAX * np.maximum(axes.clip(0).sum(1), (-axes).clip(0).sum(1))
    room = _SUM_MAX - (BYTE_MAX << PROJECTION_BITS)
    gains = np.minimum(2**PROJECTION_BITS * BYTE_MAX / spans, room / reach)
    weights = np.round(axes * gains[:, None])
    return _Projection(weights.astype(np.float32), zeros.astype(np.float32))


def _learn_tree(descriptors: NDArray[np.float16], depth: int, threads: Executor) -> Floats:
    """[node][child][value]: a descriptor goes to the child with the largest dot product."""
    variances, axes = _second_moments(descriptors[: 2 * SAMPLES_PER_NODE])
    metric = np.asarray((axes * np.maximum(variances, 1e-5) ** -WHITENING) @ axes.T, np.float32)
    nodes: list[Floats] = []
    groups = [np.arange(len(descriptors))]
    for level in range(depth):
        splits = list(threads.map(partial(_split, descriptors, metric, level + 1 < depth), groups))
        nodes += [node for node, _ in splits]
        groups = [group for _, children in splits for group in children]
    return np.stack(nodes)


def _unit(vectors: Floats, metric: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", vectors @ metric, vectors)[:, None]
    return np.asarray(vectors / np.sqrt(squares + np.float32(1e-6)))


def _split(
    descriptors: NDArray[np.float16], metric: Floats, has_children: bool, group: NDArray[np.intp]
) -> tuple[Floats, list[NDArray[np.intp]]]:
    """One node, and the members of `group` that go to each child."""
    sample = _unit(descriptors[group[:SAMPLES_PER_NODE]].astype(np.float32), metric)
    # The descriptors are shuffled, so the first ones are a random start.
    centres, choices = np.resize(sample, (BRANCHES, 4 * COMPONENTS)), np.eye(BRANCHES, dtype="f4")
    for _ in range(ITERATIONS):
        sums = choices[(sample @ (centres @ metric).T).argmax(1)].T @ sample
        centres = np.where(sums.any(1, keepdims=True), _unit(sums, metric), centres)
    node = centres @ metric
    if not has_children:
        return node, []
    parts = np.array_split(group, len(group) // SAMPLES_PER_NODE + 1)
    children = np.concatenate([(descriptors[part] @ node.T).argmax(1) for part in parts])
    return node, [group[children == child] for child in range(BRANCHES)]


def _quantised(projection: _Projection, centroids: Floats) -> Vocabulary:
    """Removing the siblings' mean changes no choice, and leaves int8 for their differences."""
    zeros = np.tile(projection.zeros, 4)
    weights = (centroids - centroids.mean(1, keepdims=True)) / np.tile(projection.gains, 4)
    ends = np.stack([weights * -zeros, weights * (BYTE_MAX - zeros)])
    reach = np.maximum(ends.max(0).sum(2), -ends.min(0).sum(2)).max(1)
    scales = np.maximum(reach / _SUM_MAX, abs(weights).max((1, 2)) / BYTE_MAX)
    weights = np.round(weights / (scales[:, None, None] + 1e-20))
    return {
        "projection": _in_groups(projection.weights),
        "projection_biases": ((projection.zeros + 0.5) * 2**PROJECTION_BITS).astype(np.int16),
        "tree": _in_groups(weights),
        "tree_biases": (weights @ -zeros).astype(np.int16),
    }


def _in_groups(weights: Floats) -> NDArray[np.int8]:
    """From [output][value] to the kernels' [group of 4 values][output][4]."""
    return np.ascontiguousarray(
        weights.reshape(*weights.shape[:-1], 8, 4).swapaxes(-3, -2), np.int8
    )
