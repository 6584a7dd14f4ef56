"""The features that the tables compare.

Vocabularies, PCA and Gaussians are learned on the training photos alone.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import sparse

from edge_nsvm.benchmarks.reproduce.data import DataSet
from edge_nsvm.benchmarks.reproduce.study import Arrays, Study
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.features.sift.descriptors import DenseSift
from edge_nsvm.features.sift.settings import SiftSettings
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import paper
from edge_nsvm.training.estimators.export import as_matrix
from edge_nsvm.training.estimators.lanes import Array, Rows
from edge_nsvm.training.fisher import FisherVectors
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.profiles import BALANCED, Profile

FISHER_SAMPLES = 200_000
VECTORS_AT_ONCE = 400
"""A Fisher vector is 655 KB in float16. They wait on the disk, and two such blocks take 1 GB."""

Tool = TypeVar("Tool")
Outcome = TypeVar("Outcome")


def histograms(study: Study, data: DataSet, channel: str, words: int) -> tuple[Rows, Rows]:
    """Rows that add up to 1, of the "fast", "grey" or "colour" words on the 1 + 4 + 3 pyramid."""
    settings, taught = _profile(channel, words, data).features, len(data.train.paths)

    def count() -> Arrays:
        learned = vocabulary(study, data, channel, words)
        found = _map(
            study,
            data,
            lambda: Extractor(settings, learned, start_workers()),
            lambda extractor, _, pixels: extractor.extract(pixels),
        )
        rows = as_matrix(found, settings.bins)
        return {"values": rows.data, "bins": rows.indices, "starts": rows.indptr}

    stored = _keep(study, data, f"{channel} histograms", settings, count)
    parts = stored["values"], stored["bins"], stored["starts"]
    rows = sparse.csr_matrix(parts, (len(stored["starts"]) - 1, settings.bins))
    return rows[:taught], rows[taught:]


def vocabulary(study: Study, data: DataSet, channel: str, words: int) -> Vocabulary:
    profile = _profile(channel, words, data)

    def learn() -> Arrays:
        photos = Photos(data.train.paths, progress=study.progress)
        return profile.learn_vocabulary(profile.features, photos, 0)

    return _keep(study, data, f"{channel} words", profile.features, learn)


def fisher_kernels(study: Study, data: DataSet) -> tuple[Array, Array]:
    """Dot products of the grey Fisher vectors: training × training and test × training."""
    settings, fisher = sift_settings("grey", 4096, data), FisherVectors(random_state=0)
    taught = len(data.train.paths)

    def multiply() -> Arrays:
        photos = Photos(data.train.paths, progress=study.progress)
        fisher.fit([[paper.sample_descriptors(settings, photos, FISHER_SAMPLES, 0)]])
        length = 2 * fisher.means_.size * sum(rows * columns for rows, columns in fisher.grids)
        with tempfile.TemporaryFile(dir=study.cache) as file:
            vectors = np.memmap(file, np.float16, "w+", shape=(len(data.paths), length))

            def encode(sift: DenseSift, index: int, pixels: Pixels) -> None:
                vectors[index] = fisher.transform([sift.describe(pixels)])[0]

            _map(study, data, lambda: settings.dense_sift(start_workers()), encode)
            products = [
                [left @ right.T for right in _blocks(vectors[:taught])] for left in _blocks(vectors)
            ]
        return {"products": np.block(products)}

    inputs = settings, fisher.get_params(), FISHER_SAMPLES
    products = _keep(study, data, "Fisher vectors", inputs, multiply)["products"].astype(np.float64)
    return products[:taught], products[taught:]


def sift_settings(channel: str, words: int, data: DataSet) -> SiftSettings:
    """The paper takes photos at their own size, so a set of small ones is not enlarged."""
    sample = data.train.paths[:: len(data.train.paths) // 15 + 1]
    areas = sorted(pixels.shape[0] * pixels.shape[1] for pixels in map(read_image, sample))
    area = min(max(areas[len(areas) // 2], 64 * 64), paper.FEATURES.area)
    return replace(paper.FEATURES, area=area, blocks=paper.pyramid_blocks(channel), words=words)


def _profile(channel: str, words: int, data: DataSet) -> Profile:
    if channel != "fast":
        return replace(paper.PAPER, features=sift_settings(channel, words, data))
    # A tree has 256 or 4,096 words.
    blocks, depth = paper.pyramid_blocks("shape"), 3 if words > 256 else 2
    settings = FastSettings(BALANCED.features.area, blocks, depth=depth, lbp_step=0)
    return replace(BALANCED, features=settings)


def _keep(
    study: Study, data: DataSet, step: str, settings: object, compute: Callable[[], Arrays]
) -> Arrays:
    photos = [(p.parts[-2:], (status := p.stat()).st_size, status.st_mtime) for p in data.paths]
    inputs = settings, photos, len(data.train.paths)
    return study.remember(f"{data.name} {step}", inputs, compute, "features")


def _map(
    study: Study,
    data: DataSet,
    new_tool: Callable[[], Tool],
    work: Callable[[Tool, int, Pixels], Outcome],
) -> list[Outcome]:
    photos = Photos(data.paths, progress=study.progress)
    found = photos.map("Reading photos", new_tool, work)
    if photos.unreadable:
        path = data.paths[min(photos.unreadable)]
        raise EdgeNsvmError(f"{path}: a published split needs every photo")
    return list(found.values())


def _blocks(vectors: Array) -> Iterator[Array]:
    for first in range(0, len(vectors), VECTORS_AT_ONCE):
        yield vectors[first : first + VECTORS_AT_ONCE].astype(np.float32)
