"""The features that the tables compare, cached a batch of photos at a time.

Vocabularies, PCA and Gaussians are learned on the training photos alone.
"""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from edge_nsvm.benchmarks.cache import Arrays, cached_arrays
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, progress_bar
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.features.sift.descriptors import DenseSift
from edge_nsvm.features.sift.settings import SiftSettings
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training import paper
from edge_nsvm.training.fisher import FisherVectors
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.profiles import BALANCED, Profile

BATCH = 100
FISHER_SAMPLES = 200_000

Tool = TypeVar("Tool")
Outcome = TypeVar("Outcome")


def histograms(
    cache: Path,
    name: str,
    train_paths: Sequence[Path],
    test_paths: Sequence[Path],
    channel: str,
    words: int = 4096,
    progress: Progress = progress_bar,
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Rows that add up to 1, of the "fast", "grey" or "colour" words on the 1 + 4 + 3 pyramid."""
    profile = channel_profile(channel, words, train_paths)
    settings, paths = profile.features, [*train_paths, *test_paths]
    job = _Job.open(cache, f"{name} {channel}", settings, train_paths, test_paths, progress)

    def count(batch: Sequence[Path]) -> Arrays:
        learned = job.vocabulary(profile, train_paths)
        found = _read(
            batch, lambda: Extractor(settings, learned, start_workers()), Extractor.extract
        )
        return {
            "values": np.concatenate([each.values for each in found]),
            "bins": np.concatenate([each.bins for each in found]).astype(np.int32),
            "starts": np.cumsum([0, *(len(each.bins) for each in found)]),
        }

    blocks = []
    for start in range(0, len(paths), BATCH):
        stored = job.batch(paths, count, start)
        parts = stored["values"], stored["bins"], stored["starts"]
        blocks.append(sparse.csr_matrix(parts, (len(parts[2]) - 1, settings.bins)))
    rows = sparse.vstack(blocks, "csr")
    return rows[: len(train_paths)], rows[len(train_paths) :]


def vocabulary(
    cache: Path, name: str, train_paths: Sequence[Path], test_paths: Sequence[Path], channel: str
) -> Vocabulary:
    """The 4,096 words that `histograms` counts."""
    profile, title = channel_profile(channel, 4096, train_paths), f"{name} {channel}"
    job = _Job.open(cache, title, profile.features, train_paths, test_paths, progress_bar)
    return job.vocabulary(profile, train_paths)


def fisher_kernels(
    cache: Path,
    name: str,
    train_paths: Sequence[Path],
    test_paths: Sequence[Path],
    progress: Progress = progress_bar,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Dot products of the grey Fisher vectors: training × training and test × training."""
    settings, paths = sift_settings("grey", 4096, train_paths), [*train_paths, *test_paths]
    fisher = FisherVectors(random_state=0)
    inputs = settings, fisher.get_params(), FISHER_SAMPLES
    job = _Job.open(cache, f"{name} Fisher", inputs, train_paths, test_paths, progress)
    # A vector is 655 KB in float16, so the vectors are dropped once their products are known.
    vectors = replace(job, folder=job.folder / "vectors")

    def fit() -> Arrays:
        photos = Photos(train_paths, progress=progress)
        fisher.fit([[paper.sample_descriptors(settings, photos, FISHER_SAMPLES, 0)]])
        return {key: value for key, value in vars(fisher).items() if key.endswith("_")}

    def encode(sift: DenseSift, pixels: Pixels) -> NDArray[np.float16]:
        return np.asarray(fisher.transform([sift.describe(pixels)])[0], np.float16)

    def encode_batch(batch: Sequence[Path]) -> Arrays:
        return {
            "rows": np.stack(_read(batch, lambda: settings.dense_sift(start_workers()), encode))
        }

    def multiply() -> Arrays:
        fisher.__dict__.update(job.keep("mixture", fit))
        batch = partial(vectors.batch, paths, encode_batch)
        return {"products": _products(vectors, batch, len(paths), len(train_paths))}

    products = job.keep("products", multiply)["products"].astype(np.float64)
    shutil.rmtree(vectors.folder, ignore_errors=True)
    return products[: len(train_paths)], products[len(train_paths) :]


def channel_profile(channel: str, words: int, train_paths: Sequence[Path]) -> Profile:
    if channel != "fast":
        return replace(paper.PAPER, features=sift_settings(channel, words, train_paths))
    # A tree has 256 or 4,096 words.
    blocks, depth = paper.pyramid_blocks("shape"), 3 if words > 256 else 2
    settings = FastSettings(BALANCED.features.area, blocks, depth=depth, lbp_step=0)
    return replace(BALANCED, features=settings)


def sift_settings(channel: str, words: int, train_paths: Sequence[Path]) -> SiftSettings:
    """The paper takes photos at their own size, so a set of small ones is not enlarged."""
    sample = train_paths[:: len(train_paths) // 15 + 1]
    areas = sorted(_read(sample, object, lambda _, pixels: pixels.shape[0] * pixels.shape[1]))
    area = min(max(areas[len(areas) // 2], 64 * 64), paper.FEATURES.area)
    return replace(paper.FEATURES, area=area, blocks=paper.pyramid_blocks(channel), words=words)


@dataclass(frozen=True)
class _Job:
    title: str
    folder: Path
    progress: Progress

    @staticmethod
    def open(
        cache: Path,
        title: str,
        settings: object,
        train_paths: Sequence[Path],
        test_paths: Sequence[Path],
        progress: Progress,
    ) -> "_Job":
        """Other settings, or another photo, make another folder."""
        photos = [
            [(path.parts[-2:], (status := path.stat()).st_size, status.st_mtime) for path in part]
            for part in (train_paths, test_paths)
        ]
        key = hashlib.sha256(repr((settings, photos)).encode()).hexdigest()[:12]
        return _Job(title, cache / "features" / f"{title.replace(' ', '-')}-{key}", progress)

    def keep(self, step: str, compute: Callable[[], Arrays]) -> Arrays:
        return cached_arrays(self.folder / f"{step}.npz", compute)

    def vocabulary(self, profile: Profile, train_paths: Sequence[Path]) -> Vocabulary:
        photos = Photos(train_paths, progress=self.progress)
        return self.keep(
            "vocabulary", lambda: profile.learn_vocabulary(profile.features, photos, 0)
        )

    def batch(
        self, paths: Sequence[Path], compute: Callable[[Sequence[Path]], Arrays], start: int
    ) -> Arrays:
        def work() -> Arrays:
            arrays = compute(paths[start : start + BATCH])
            self.progress(self.title, min(start + BATCH, len(paths)), len(paths))
            return arrays

        return self.keep(f"{start:06}", work)


def _read(
    paths: Sequence[Path], new_tool: Callable[[], Tool], work: Callable[[Tool, Pixels], Outcome]
) -> list[Outcome]:
    photos = Photos(paths)
    found = photos.map("", new_tool, lambda tool, _, pixels: work(tool, pixels))
    if photos.unreadable:
        raise EdgeNsvmError(f"{paths[min(photos.unreadable)]}: a published split needs every photo")
    return list(found.values())


def _products(
    vectors: _Job, batch: Callable[[int], Arrays], count: int, taught: int
) -> NDArray[np.float32]:
    """Every vector with the first `taught`, holding about 1 GB of them at a time."""
    starts = range(0, count, BATCH)
    groups = [starts[first : first + 4] for first in range(0, len(starts), 4)]

    def load(group: int) -> NDArray[np.float32]:
        return np.concatenate([batch(s)["rows"] for s in groups[group]], dtype=np.float32)

    products, size = np.zeros((count, count), np.float32), 4 * BATCH
    pairs = [
        p for p in combinations_with_replacement(range(len(groups)), 2) if p[0] * size < taught
    ]
    for done, (i, j) in enumerate(pairs, 1):
        if i == j:
            left = load(i)
        block = left @ (left if i == j else load(j)).T
        rows, columns = slice(i * size, (i + 1) * size), slice(j * size, (j + 1) * size)
        products[rows, columns], products[columns, rows] = block, block.T
        vectors.progress(f"{vectors.title} kernel", done, len(pairs))
    return products[:, :taught]
