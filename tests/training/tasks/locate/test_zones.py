"""A zone counts the objects whose centres lie in it."""

import json
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError, View, save_model
from edge_nsvm.training.tasks.locate import trainer
from edge_nsvm.zones import Zone, write_zones
from edge_nsvm.zones.cut import cut
from tests import heads
from tests.engine.random_heads import random_head_model
from tests.heads import HEIGHT, WIDTH, locating_model, tray
from tests.support import edge_nsvm, photo

OBJECTS = [("bean", 40, 40), ("bean", 60, 40), ("bean", 50, 58), ("berry", 120, 80)]
QUARTERS = [Zone.from_crop("q", (x, y, 0.5, 0.5)).corners for y in (0, 0.5) for x in (0, 0.5)]
TILINGS = {
    "quarters": QUARTERS,
    "triangles": [((0, 0), (1, 0), (1, 1)), ((0, 0), (0, 1), (1, 1))],
    "trapezia": [((0, 0), (0.2, 0), (0.7, 1), (0, 1)), ((0.2, 0), (1, 0), (1, 1), (0.7, 1))],
    "a dent": [
        ((0, 0), (1, 0), (0.3, 0.3), (0, 1)),
        ((1, 0), (1, 1), (0.5, 1), (0, 1), (0.3, 0.3)),
    ],
}


@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize("view", [View(), View((0.1, 0.05, 0.8, 0.9), 90, True)])
@pytest.mark.parametrize("size", [(160, 120), (640, 480)])
def test_zones_that_tile_the_frame_share_out_its_objects(tiling, view, size):
    classifier = Classifier(random_head_model(3, 200, view))
    image = photo("dots", 0, *size)
    whole = classifier.classify(image)
    parts = [classifier.classify(image, corners=corners) for corners in TILINGS[tiling]]
    assert Counter(o for part in parts for o in part.objects) == Counter(whole.objects)
    for part, corners in zip(parts, TILINGS[tiling], strict=True):
        assert Counter(part.counts) == Counter(each.label for each in part.objects)
        outline = 1000 * np.array(corners, np.float32)
        depths = [cv2.pointPolygonTest(outline, (1e3 * o.x, 1e3 * o.y), True) for o in part.objects]
        assert min(depths) > -1e-3


def test_an_object_on_a_border_is_in_one_zone():
    classifier, image = Classifier(locating_model()), tray(OBJECTS[3:])
    ((_, x, y, *_),) = (vars(each).values() for each in classifier.classify(image).objects)
    crops = [(a, b, c - a, d - b) for a, c in ((0, x), (x, 1)) for b, d in ((0, y), (y, 1))]
    results = [classifier.classify(image, corners=Zone.from_crop("a", c).corners) for c in crops]
    assert [each.label for each in results] == ["nothing", "nothing", "nothing", "berry"]


def test_the_zones_of_one_frame_share_one_look_at_it():
    classifier, image, frame = Classifier(locating_model()), tray(OBJECTS), object()
    zones = [*TILINGS["a dent"], None, *QUARTERS]
    alone = [classifier.classify(image, corners=corners) for corners in zones]
    shared = [classifier.classify(image, corners=corners, frame=frame) for corners in zones]
    assert [replace(r, time_ms={}) for r in shared] == [replace(r, time_ms={}) for r in alone]
    assert sum("cells" in each.time_ms for each in shared) == 1
    classifier.explain(tray([]))
    assert classifier.classify(image, frame=frame).counts == {"bean": 3, "berry": 1}
    assert classifier.classify(tray([]), frame=object()).label == "nothing"


def test_a_zones_map_covers_the_zone():
    shown = Classifier(locating_model()).explain(tray(OBJECTS), corners=QUARTERS[3])
    row, column = np.unravel_index(shown.argmax(), shown.shape)
    assert (np.array([row, column]) + 0.5) / shown.shape == pytest.approx((1 / 3, 0.5), abs=0.07)


@pytest.mark.parametrize("scale", [2, 3, 6])
def test_a_model_taught_on_zones_takes_a_zone_as_one_picture_at_any_resolution(scale):
    frame = np.vstack([np.hstack([tray(OBJECTS[:n]) for n in row]) for row in ((4, 3), (2, 1))])
    frame = cv2.resize(frame, (WIDTH * scale, HEIGHT * scale), interpolation=cv2.INTER_AREA)
    model, token = locating_model(), object()
    classifier = Classifier(replace(model, head=replace(model.head, taught_on="zones")))
    results = [classifier.classify(frame, corners=each, frame=token) for each in QUARTERS]
    assert [len(each.objects) for each in results] == [4, 3, 2, 1]
    triangle = (0, 0), (0.5, 0), (0, 0.5)
    assert classifier.classify(frame, corners=triangle).counts == {"bean": 3, "berry": 0}


def test_training_stores_whether_it_was_given_frames_or_what_cut_made(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "STEPS", 4)
    frames = heads.write_trays(tmp_path / "frames", range(6))
    cut(sorted(frames.glob("*.png")), [Zone.from_crop("all", (0, 0, 1, 1))], tmp_path)
    for marks in frames.glob("*.json"):
        (tmp_path / "all" / marks.name).write_bytes(marks.read_bytes())
    assert trainer.train(frames).model.head.taught_on == "frames"
    assert trainer.train(frames, taught_on="zones").model.head.taught_on == "zones"
    trained = trainer.train(tmp_path / "all")
    assert trained.model.head.taught_on == "zones" and "pictures of zones" in trained.summary[0]


@pytest.mark.parametrize("corners", [((0, 0), (1, 0)), ((0, 0), (160, 0), (160, 120)), 5])
def test_corners_that_make_no_polygon_in_the_frame_are_refused(corners):
    with pytest.raises(EdgeNsvmError, match="corners"):
        Classifier(locating_model()).classify(tray([]), corners=corners)


def test_a_polygon_is_a_zone_but_not_one_to_straighten():
    zone = Zone("till", [[0, 0], [0, 1], [0.5, 0.5], [1, 1], [1, 0], [0, 0]])
    assert zone.corners == ((0, 0), (1, 0), (1, 1), (0.5, 0.5), (0, 1))
    assert (zone.share, zone.quad) == (0.75, ((0, 0), (1, 0), (1, 1), (0, 1)))
    with pytest.raises(EdgeNsvmError, match="'till' cannot be straightened"):
        zone.require_quad()


def test_run_counts_in_polygons_with_one_look_and_names_a_zone_that_a_model_cannot_take(
    tmp_path, model_path
):
    zones, picture = tmp_path / "zones.toml", tmp_path / "tray.png"
    write_zones([Zone(*each) for each in zip("ab", TILINGS["a dent"], strict=True)], zones)
    save_model(locating_model(), tmp_path / "counter.nsvm")
    cv2.imwrite(str(picture), tray(OBJECTS))
    command = "run", picture, "--zones", zones, "--json", "--explain", tmp_path / "maps", "-m"
    a, b = map(json.loads, edge_nsvm(*command, tmp_path / "counter.nsvm").stdout.splitlines())
    assert (a["counts"], b["counts"]) == ({"bean": 1, "berry": 0}, {"bean": 2, "berry": 1})
    assert "cells" in a["time_ms"] and "cells" not in b["time_ms"]
    assert "zone 'a' cannot be straightened" in edge_nsvm(*command, model_path).stderr
