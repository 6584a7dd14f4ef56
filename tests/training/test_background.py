"""What `train` keeps of the background, and what a model then makes of a covered lens."""

from dataclasses import replace

import cv2
import pytest

from edge_nsvm import Classifier
from edge_nsvm.inference.view import Follower
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.training import train
from edge_nsvm.training.background import with_background
from edge_nsvm.training.evaluation.looking import look_at
from tests.engine.random_heads import random_head_model
from tests.support import photo
from tests.support.scenes import covered, filmed, motion, moved, scenery


def written(folder, photos):
    folder.mkdir(exist_ok=True)
    for number, pixels in enumerate(photos):
        cv2.imwrite(str(folder / f"{number}.png"), pixels)
    return sorted(folder.iterdir())


def test_photos_of_one_scene_give_the_model_a_reference(tmp_path):
    for name in ("dots", "stripes"):
        photos = [filmed(scenery(), seed=seed) for seed in range(4)]
        for seed, pixels in enumerate(photos):
            pixels[100:220, 200:360] = photo(name, seed)
        written(tmp_path / name, photos)
    save_model(train(tmp_path, profile="fast").model, tmp_path / "model.nsvm")
    follower = Follower(load_model(tmp_path / "model.nsvm").reference)
    frames = scenery(), moved(scenery(), motion(20)), scenery(1)
    assert [follower.see(frame) for frame in frames] == ["ok", "moved", "lost"]


def test_unrelated_photos_give_none(model_path):
    assert load_model(model_path).reference is None


@pytest.mark.parametrize("counted", [0, 2], ids=["anomaly", "locate"])
def test_a_covered_lens_gets_no_verdict_from_any_head(tmp_path, counted):
    old = random_head_model(counted, 40)
    model = with_background(old, written(tmp_path, map(scenery, range(4))))
    for frame in (covered(8, 6), covered(128, 2), covered(250, 0)):
        result = Classifier(model).classify(frame)
        assert (result.label, result.anomaly, result.objects) == (None, None, ())
        assert not any(result.counts.values())
        assert Classifier(model, judge_blank=True).classify(frame).label
        assert Classifier(replace(model, blank_greys=None)).classify(frame).label
    assert Classifier(model).classify(scenery(5)).label


def test_a_lost_view_leaves_no_count_in_the_scores(tmp_path):
    model = with_background(random_head_model(2, 40), written(tmp_path, [scenery(0)] * 4))
    assert any(Classifier(model).classify(scenery(1)).counts.values())
    result, _, lost = look_at(Classifier(model), scenery(1))
    assert lost
    assert not any(result.scores[name] for name in result.counts)


def test_an_empty_belt_is_counted_where_objects_were_taught_on_a_plain_one(tmp_path):
    belts = [cv2.circle(covered(170, 3, n), (99 * n + 99, 99), 20, (9, 9, 9), -1) for n in range(4)]
    counter = Classifier(with_background(random_head_model(2, 40), written(tmp_path, belts)))
    assert counter.classify(covered(160, 3)).label
    assert counter.classify(covered(10, 3)).unknown
