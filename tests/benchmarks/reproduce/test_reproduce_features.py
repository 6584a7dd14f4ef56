from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.benchmarks.reproduce import features
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import silent
from edge_nsvm.training.fisher import FisherVectors


@pytest.fixture
def split(photos, monkeypatch):
    monkeypatch.setattr(features, "BATCH", 2)
    monkeypatch.setattr(features, "FISHER_SAMPLES", 2000)
    monkeypatch.setattr(features.paper, "FEATURES", replace(features.paper.FEATURES, area=90 * 70))
    return sorted(photos.glob("*/[012].png")), sorted(photos.glob("*/[34].png"))


@pytest.mark.parametrize(("channel", "words"), [("grey", 64), ("colour", 64), ("fast", 256)])
def test_a_stopped_run_goes_on_where_it_was(tmp_path, split, channel, words):
    def stop(step, done, total):
        if step == f"set {channel}" and done > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        features.histograms(tmp_path, "set", *split, channel, words, stop)
    steps = []
    train, test = features.histograms(
        tmp_path, "set", *split, channel, words, lambda *step: steps.append(step[1])
    )
    assert steps == [12, 14, 15]
    assert (train.shape, test.shape) == ((9, 8 * words), (6, 8 * words))
    np.testing.assert_allclose(test.sum(1), 1, rtol=1e-4)

    # Other test photos are not served from the cache, and they teach nothing.
    again, fewer = features.histograms(tmp_path, "set", split[0], split[1][1:], channel, words)
    assert (again != train).nnz == (fewer != test[1:]).nnz == 0


def test_fisher_kernels_are_the_vectors_dot_products(tmp_path, split, monkeypatch):
    fisher = FisherVectors(8, 4, random_state=0)
    monkeypatch.setattr(features, "FisherVectors", lambda random_state: fisher)
    kernels = np.vstack(features.fisher_kernels(tmp_path, "set", *split, silent))
    sift = features.sift_settings("grey", 64, split[0]).dense_sift(features.start_workers())
    paths = [*split[0], *split[1]]
    vectors = fisher.transform(map(sift.describe, features._read(paths, object, lambda _, p: p)))
    np.testing.assert_allclose(kernels, vectors @ vectors[:9].T, atol=1e-3)
    assert not list(tmp_path.rglob("vectors"))


def test_an_unreadable_photo_stops_the_run(tmp_path, split):
    (tmp_path / "bad.png").write_bytes(b"no picture")
    with pytest.raises(EdgeNsvmError, match=r"bad\.png"):
        features.histograms(tmp_path, "set", split[0], [tmp_path / "bad.png"], "grey", 8)
