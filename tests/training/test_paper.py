from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.sift.words import distances
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import save_model
from edge_nsvm.training import kmeans, paper, train
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.profiles import find_profile
from tests.support import PATTERNS, photo, real_data

SMALL = replace(paper.FEATURES, area=160 * 120, words=128, guides=16, shortlist=32)


def test_the_profile_has_the_papers_settings():
    features = find_profile("paper").features
    assert features.bins == 2 * 32768
    np.testing.assert_allclose(features.scales, 1000 / 1.2 ** np.arange(8), atol=0.5)


def test_a_saved_model_labels_new_photos_and_rejects_a_blank_one(photos, tmp_path):
    model = train(photos, profile=replace(paper.PAPER, features=SMALL)).model
    save_model(model, tmp_path / "model.nsvm")
    with Classifier(tmp_path / "model.nsvm", threads=2, unknown=0) as classifier:
        results = [classifier.classify(photo(pattern, 99)) for pattern in PATTERNS]
        assert tuple(result.label for result in results) == PATTERNS
        assert {"pyramid", "cells", "words"} <= results[0].time_ms.keys()
        assert classifier.classify(np.full((90, 70), 77, np.uint8)).label is None
        assert classifier.explain(photo("dots", 99)).std() > 0


def test_a_seed_gives_one_vocabulary_on_any_number_of_cores(photos, monkeypatch):
    def learn(cores):
        monkeypatch.setattr(kmeans, "usable_cores", lambda: cores)
        return paper.learn_vocabulary(SMALL, Photos(sorted(photos.glob("*/0.png"))), 5)

    np.testing.assert_equal(learn(1), learn(3))


@pytest.mark.parametrize("count", [1, 50])
def test_a_few_equal_descriptors_still_give_words(count):
    flat = np.zeros((count, 128), np.uint8)
    words, guides, shortlists = kmeans.learn_words(flat, 64, 8, 128, np.random.default_rng(0))
    assert not kmeans.assign(flat, words, guides, shortlists).any()


def test_learned_words_fit_unseen_photos_and_are_mostly_the_nearest():
    paths = sorted(real_data("fmd").glob("train/*/*"))
    grey = replace(SMALL, blocks=paper.pyramid_blocks("grey"))
    taught, unseen = (
        paper.sample_descriptors(grey, Photos(paths[i::40]), 20_000, 0) for i in (0, 1)
    )
    random = np.random.default_rng(0)
    words, *lists = kmeans.learn_words(taught, 512, 32, 64, random)
    exact = kmeans.assign(unseen, words)
    np.testing.assert_array_equal(exact, distances(unseen, words).argmin(1))
    assert (kmeans.assign(unseen, words, *lists) == exact).mean() > 0.85

    def error(centres):
        return np.square(unseen - centres[kmeans.assign(unseen, centres)].astype(float)).mean()

    assert error(words) < 0.8 * error(random.choice(taught, 512))


def test_the_grey_descriptor_is_the_colour_ones_first_part():
    grey = replace(SMALL, blocks=paper.pyramid_blocks("grey"))
    one, three = (
        s.dense_sift(start_workers()).describe(photo("dots", 0))[2] for s in (grey, SMALL)
    )
    np.testing.assert_array_equal(one, three[..., :128])
