import json

import numpy as np
import pytest

from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.conditions import CONDITIONS, UNCHANGED
from edge_nsvm.benchmarks.compare.mobilenets import fit_linear
from edge_nsvm.benchmarks.compare.report import page
from edge_nsvm.benchmarks.compare.results import Results
from edge_nsvm.training.data.folders import read_classes
from tests.support import ROOT, photo


def test_the_published_page_is_what_the_stored_figures_give():
    folder = ROOT / "docs" / "results"
    results = Results(**json.loads((folder / "compare.json").read_bytes()))
    assert page(results) == (folder / "compare.md").read_bytes().decode()


@pytest.mark.parametrize("condition", sorted(CONDITIONS.keys() - {UNCHANGED}))
def test_a_condition_changes_colour_and_grey_photos_the_same_way_each_time(condition):
    clean = [photo("dots", 0), photo("dots", 0)[..., 0].copy()]
    for before, first, second in zip(
        clean, *(sets.under(condition, clean) for _ in "12"), strict=True
    ):
        assert first.dtype == np.uint8
        assert np.array_equal(first, second)
        assert not np.array_equal(first, before)


def test_a_sample_takes_as_many_from_each_class(photos):
    part = sets.sample(read_classes(photos, "train"), 10)
    assert np.bincount(part.labels).tolist() == [3, 3, 3]
    assert [path.parent.name for path in part.paths] == [part.classes[c] for c in part.labels]


def test_an_unknown_verdict_is_a_mistake_but_not_by_the_nearest_class():
    found = sets.judge(np.eye(2)[[0, 0, 1, 1]], [0, 0, 1, 1], [True, False, False, False])
    assert (found["accuracy"], found["nearest"]) == (0.75, 1)


def test_a_peers_head_learns_new_points():
    random, labels = np.random.default_rng(0), np.arange(120) % 3
    features = (np.eye(3, 20)[labels] + random.random((120, 20))).astype(np.float32)
    head, _ = fit_linear(features[:60], labels[:60])
    assert sets.judge(head.probabilities(features[60:]), labels[60:])["accuracy"] > 0.9
