from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.benchmarks.reproduce import features
from edge_nsvm.benchmarks.reproduce.data import DataSet
from edge_nsvm.benchmarks.reproduce.lists import Labelled
from edge_nsvm.benchmarks.reproduce.study import SMALL, Study
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import silent
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.fisher import FisherVectors


@pytest.fixture
def study(tmp_path):
    return Study({}, SMALL, tmp_path / "cache", tmp_path, silent)


@pytest.fixture
def data(photos, monkeypatch):
    monkeypatch.setattr(features.paper, "FEATURES", replace(features.paper.FEATURES, area=90 * 70))
    parts = (tuple(sorted(photos.glob(f"*/[{numbers}].png"))) for numbers in ("012", "34"))
    return DataSet("set", *(Labelled((), paths, None) for paths in parts))


def with_test_photos(data, paths):
    return replace(data, test=replace(data.test, paths=paths))


@pytest.mark.parametrize(("channel", "words"), [("grey", 64), ("colour", 64), ("fast", 256)])
def test_a_stopped_run_keeps_the_words_that_it_learned(study, data, channel, words):
    def stop(step, done, total):
        if step == "Reading photos" and done > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        features.histograms(replace(study, progress=stop), data, channel, words)
    steps = set()
    watched = replace(study, progress=lambda step, *_: steps.add(step))
    train, test = features.histograms(watched, data, channel, words)
    assert steps == {f"set {channel} histograms", "Reading photos"}
    assert (train.shape, test.shape) == ((9, 8 * words), (6, 8 * words))
    np.testing.assert_allclose(test.sum(1), 1, rtol=1e-4)

    # Other test photos are not served from the cache, and they teach nothing.
    other = with_test_photos(data, data.test.paths[1:])
    again, fewer = features.histograms(study, other, channel, words)
    assert (again != train).nnz == (fewer != test[1:]).nnz == 0


def test_fisher_kernels_are_the_vectors_dot_products(study, data, monkeypatch):
    fisher = FisherVectors(8, 4, random_state=0)
    monkeypatch.setattr(features, "FisherVectors", lambda random_state: fisher)
    monkeypatch.setattr(features, "FISHER_SAMPLES", 2000)
    monkeypatch.setattr(features, "VECTORS_AT_ONCE", 4)
    kernels = np.vstack(features.fisher_kernels(study, data))
    sift = features.sift_settings("grey", 64, data).dense_sift(start_workers())
    vectors = fisher.transform(sift.describe(read_image(path)) for path in data.paths)
    np.testing.assert_allclose(kernels, vectors @ vectors[:9].T, atol=1e-3)
    assert len([path for path in study.cache.rglob("*") if path.is_file()]) == 1


def test_an_unreadable_photo_stops_the_run(tmp_path, study, data):
    (tmp_path / "bad.png").write_bytes(b"no picture")
    with pytest.raises(EdgeNsvmError, match=r"bad\.png"):
        features.histograms(study, with_test_photos(data, (tmp_path / "bad.png",)), "grey", 8)
