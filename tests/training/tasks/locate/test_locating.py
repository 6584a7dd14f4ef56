from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError, View
from edge_nsvm.models.result import Detection
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.tasks.locate.matching import match
from edge_nsvm.training.tasks.locate.trainer import train
from tests import heads
from tests.heads import HEIGHT, WIDTH, locating_model, tray

TOUCHING = [("bean", 40, 40), ("bean", 60, 40), ("bean", 50, 58), ("berry", 120, 80)]


def assert_finds(result, objects, pixels=4):
    assert len(result.objects) == len(objects)
    for label, x, y in objects:
        own = [each for each in result.objects if each.label == label]
        assert min(np.hypot(each.x * WIDTH - x, each.y * HEIGHT - y) for each in own) < pixels


def test_touching_objects_are_told_apart_and_counted():
    result = Classifier(locating_model()).classify(tray(TOUCHING))
    assert_finds(result, TOUCHING)
    assert (result.label, result.counts) == ("bean", {"bean": 3, "berry": 1})


def test_an_empty_picture_is_nothing_and_shows_nothing():
    classifier = Classifier(locating_model())
    result = classifier.classify(tray([]))
    assert (result.label, result.counts) == ("nothing", {"bean": 0, "berry": 0})
    assert result.confidence > 0.8 and not classifier.explain(tray([])).any()


def test_explain_marks_the_object():
    shown = Classifier(locating_model()).explain(tray(TOUCHING[3:]))
    row, column = np.unravel_index(shown.argmax(), shown.shape)
    assert (np.array([row, column]) + 0.5) / shown.shape == pytest.approx((2 / 3, 0.75), abs=0.05)


def test_a_threshold_drops_a_class_of_less_confident_objects():
    classifier = Classifier(locating_model(), thresholds={"bean": 1})
    assert classifier.classify(tray(TOUCHING)).counts == {"bean": 0, "berry": 1}


def test_a_threshold_below_the_trained_one_finds_fainter_objects():
    model, picture = locating_model(), tray(TOUCHING[3:])
    fading = [cv2.addWeighted(picture, s, tray([]), 1 - s, 0) for s in np.linspace(0.1, 1, 30)]
    usual, low, none = (
        sum(Classifier(model, thresholds=least).classify(each).counts["berry"] for each in fading)
        for least in ({}, {"berry": 0.1}, {"berry": 0})
    )
    assert 0 < usual < low < none


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [False, True])
def test_centres_are_shares_of_the_frame_whatever_the_view(rotation, flip):
    model = replace(locating_model(), view=View((0.1, 0.05, 0.9, 0.95), rotation, flip))
    assert_finds(Classifier(model).classify(tray(TOUCHING)), TOUCHING)


@pytest.mark.slow
@pytest.mark.parametrize("points", [False, True])
def test_objects_of_twelve_pixels_are_learned_from_boxes_or_points(tmp_path, points):
    with heads.short_training():
        model = train(heads.write_trays(tmp_path, range(12), points, radius=6)).model
    objects = heads.scattered(99, 8, radius=6)
    assert_finds(Classifier(model).classify(tray(objects, radius=6)), objects, pixels=6)
    assert model.features.area > 0.6 * WIDTH * HEIGHT


@pytest.mark.parametrize(("size", "warned"), [(70, True), (None, False)])
def test_a_size_that_leaves_objects_too_small_is_warned_of(
    tmp_path, caplog, monkeypatch, size, warned
):
    monkeypatch.setattr(heads.locate, "STEPS", 5)
    train(heads.write_trays(tmp_path, range(6)), size=size)
    assert ("'bean' is only 10 pixels across" in caplog.text) == warned
    assert ("many will be missed" in caplog.text) == warned


def test_too_few_objects_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "bare.png"), tray([]))
    with pytest.raises(EdgeNsvmError, match="no marked objects"):
        train(tmp_path)
    with pytest.raises(EdgeNsvmError, match=r"needs 5 marked objects.* There are 6"):
        train(heads.write_trays(tmp_path, range(3)))


def test_a_box_is_taken_once_by_its_own_class_and_an_optional_one_counts_neither_way():
    marks = [Mark("a", 0, 0, 0.4, 0.4), Mark("a", 0.6, 0, 1, 0.4), Mark("a", 0, 0.6, 0.4, 1, True)]
    second, first = Detection("a", 0.2, 0.2, 0.6), Detection("a", 0.1, 0.1, 0.9)
    other, optional = Detection("b", 0.8, 0.2, 0.9), Detection("a", 0.2, 0.8, 0.9)
    matches = match([second, first, other, optional], marks)
    assert (matches.right, matches.false, matches.missed) == ([first], [other, second], marks[1:2])
