"""The count, where objects overlap and where they do not, and what is said of it."""

import json
import re

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError, training
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.tasks.locate.findings import evaluate
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from tests import heads

SIDE = 128


def glowing(centres):
    """Spots whose light adds up where they overlap."""
    ys, xs = np.indices((SIDE, SIDE)) + 0.5
    light = sum(70 * np.exp(-((np.hypot(xs - x, ys - y) / 7) ** 4)) for x, y in centres)
    noise = np.random.default_rng(len(centres)).normal(30, 4, (SIDE, SIDE))
    return (light + noise).clip(0, 255).astype(np.uint8)


def crowd(seed):
    random = np.random.default_rng(seed)
    return random.uniform(8, SIDE - 8, (random.integers(5, 45), 2))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("spots"), ["image,x,y,label"]
    for seed in range(24):
        cv2.imwrite(str(folder / f"{seed}.png"), glowing(crowd(seed)))
        rows += [f"{seed}.png,{x},{y},spot" for x, y in crowd(seed)]
    (folder / "points.csv").write_text("\n".join(rows))
    with heads.short_training():
        return training.train(folder, task="locate", size=224)


def test_overlapping_objects_are_counted_without_bias_and_each_has_a_centre(trained):
    classifier, crowds = Classifier(trained.model), [crowd(seed) for seed in range(100, 130)]
    results = [classifier.classify(glowing(centres)) for centres in crowds]
    errors = np.array([r.counts["spot"] - len(c) for r, c in zip(results, crowds, strict=True)])
    assert abs(errors).mean() < 1.8 and abs(errors.mean()) < 0.8
    for result, centres in zip(results, crowds, strict=True):
        places = {SIDE * complex(each.x, each.y) for each in result.objects}
        assert len(places) == result.counts["spot"]
        assert max(abs(centres @ (1, 1j) - place).min() for place in places) < 8


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_a_model_of_crowds_counts_a_few_objects_that_lie_apart_exactly(trained, count):
    centres = [(25 + 37 * n, 100 - 31 * n) for n in range(count)]
    result = Classifier(trained.model, judge_blank=True).classify(glowing(centres))
    assert result.counts == {"spot": count}


@pytest.mark.parametrize(("brightness", "noise"), [(128, 10), (128, 40), (200, 20), (200, 60)])
def test_nothing_is_found_in_bright_noise_though_no_empty_scene_was_taught(
    trained, brightness, noise
):
    picture = np.random.default_rng(0).normal(brightness, noise, (SIDE, SIDE)).clip(0, 255)
    result = Classifier(trained.model, judge_blank=True).classify(picture.astype(np.uint8))
    assert result.counts == {"spot": 0}


def test_a_large_object_and_a_small_one_of_a_class_have_the_same_mass():
    cells, every = np.zeros((60, 60, 12), np.uint8), np.arange(0, 60, 2)
    small, large = (
        MarkedCells(cells, [Mark("a", *[0.5 - r] * 2, *[0.5 + r] * 2)], "a", np.full((1, 2), 40.0))
        for r in (0.05, 0.2)
    )
    assert small.targets(every, every).sum() == pytest.approx(large.targets(every, every).sum())


def test_a_lower_threshold_adds_objects_to_a_crowd_and_a_higher_takes_some_away(trained):
    picture = glowing(crowd(100))
    low, usual, high = (
        set(Classifier(trained.model, thresholds=least).classify(picture).objects)
        for least in ({"spot": 0.06}, {}, {"spot": 0.9})
    )
    assert high < usual < low and all(each.confidence >= 0.9 for each in high)


def test_training_gives_the_counts_error_and_bias_beside_f1(trained):
    said = "\n".join(trained.summary)
    assert re.search(r"spot: F1 0\.\d\d, count error \d\.\d\d a photo, bias [+-]\d\.\d\d", said)
    assert trained.scope and trained.scope in said


def test_marks_of_a_class_that_the_model_lacks_are_reported_and_alone_are_refused(tmp_path):
    classifier = Classifier(heads.locating_model())
    marks = heads.write_trays(tmp_path, [4]) / "4.json"
    shapes = json.loads(marks.read_text())["shapes"]
    shapes[0]["label"], shapes[1]["label"] = "pea", shapes[1]["label"].title()
    marks.write_text(json.dumps({"shapes": shapes}))
    findings = evaluate(tmp_path, classifier)
    assert (findings.summary.objects, findings.summary.untaught_marks) == (7, {"pea": 1})
    assert any("1 of 'pea'" in str(headline) for headline in findings.headlines)
    marks.write_text(json.dumps({"shapes": shapes[:1]}))
    with pytest.raises(EdgeNsvmError, match=r"no mark is of a class.*1 of 'pea'"):
        evaluate(tmp_path, classifier)
