from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm import Classifier
from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.conditions import blank_frames, covered_frames
from edge_nsvm.benchmarks.compare.unknowns import strictness_keeping
from edge_nsvm.training import train
from edge_nsvm.training.datasets.folders import read_classes
from tests.support import real_data


@pytest.fixture(scope="module")
def waste():
    """A model of more photos than there are prototypes, and other photos of its classes."""
    dataset = read_classes(real_data("trashnet"), "train")
    taught = sets.rows_per_class(dataset, 130)
    rest = sets.subset(dataset, np.setdiff1d(np.arange(len(dataset.paths)), taught)[::3])
    return train(sets.subset(dataset, taught), profile="fast").model, sets.pixels_of(rest)


def share_unknown(model, photos, **options):
    with Classifier(model, **options) as classifier:
        return np.mean([classifier.classify(photo).unknown for photo in photos])


def test_taught_classes_stay_known_in_half_the_light(waste):
    model, photos = waste
    assert share_unknown(model, photos) < 0.08
    assert share_unknown(model, sets.under("half exposure", photos)) < 0.2


@pytest.mark.parametrize("dropped", [{"strangeness": None}, {"score_weight": 0.0}])
def test_each_part_of_novelty_helps_to_reject_other_photos(waste, dropped):
    model, photos = waste
    scenes = sets.pixels_of(sets.sample(read_classes(real_data("fmd"), "train"), 300))
    without = replace(model, known=replace(model.known, **dropped))
    helped, alone = (
        share_unknown(each, scenes, unknown=strictness_keeping(each, photos))
        for each in (model, without)
    )
    assert helped > max(0.7, alone + 0.02)


def test_no_blank_or_covered_frame_gets_a_label(waste):
    assert share_unknown(waste[0], [*blank_frames(), *covered_frames()]) == 1
