"""`evaluate`, and pictures that are saved to be taught, when the camera has moved."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, View, load_model, save_model
from edge_nsvm.inference.view import reference_of
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.pictures import seen
from edge_nsvm.pictures.zones import unmoved
from edge_nsvm.training import evaluate
from edge_nsvm.training.background import with_background
from edge_nsvm.training.evaluation.looking import look_at
from tests.engine.random_heads import random_head_model
from tests.support import edge_nsvm, photo
from tests.support.scenes import HEIGHT, WIDTH, motion, moved, scenery

CROP = View((0.25, 0.25, 0.25, 1 / 3))


def with_dots(seed=0):
    pixels = scenery(seed).copy()
    pixels[90:210, 160:320] = photo("dots", 1)
    return pixels


def fixed(model):
    return replace(model, view=CROP, reference=reference_of(scenery()))


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return path


def test_evaluate_gives_the_labels_of_run(tmp_path, model_path):
    save_model(fixed(load_model(model_path)), model := tmp_path / "fixed.nsvm")
    write(tmp_path / "test/dots/knocked.png", moved(with_dots(), motion(60, 30)))
    write(tmp_path / "test/dots/other-scene.png", with_dots(1))

    def printed(*arguments):
        lines = edge_nsvm(*arguments, "-m", model, "--json").stdout.splitlines()
        return list(map(json.loads, lines))

    assert [line["label"] for line in printed("run", tmp_path / "test")] == ["dots", None]
    findings = evaluate(tmp_path / "test", model, report=tmp_path / "report.html")
    assert (findings.summary.right_share, findings.summary.unknown_share) == (0.5, 0.5)
    assert "In 1 of these 2 photos the view is lost" in findings.advice[0]
    assert printed("info")[0]["reference"] is True
    (tmp_path / "test/dots/knocked.png").unlink()
    assert printed("evaluate", tmp_path / "test", "--view", "ignore")[0]["right_share"] == 1


def test_an_inspector_gives_no_verdict_on_another_scene(tmp_path):
    write(tmp_path / "good/1.png", moved(with_dots(), motion(32)))
    write(tmp_path / "bad/2.png", with_dots(1))
    summary = evaluate(tmp_path, fixed(random_head_model(0)), report=tmp_path / "r.html").summary
    assert (summary.unknown_photos, summary.detection_rate) == (1, 0)


def test_marks_are_scored_in_the_crop_where_it_has_moved_to(tmp_path):
    model, knocked = fixed(random_head_model(1)), moved(with_dots(), motion(60, 30))
    objects = look_at(Classifier(model), knocked).result.objects
    assert any(each.x > 0.5 for each in objects)
    rows = [f"1.png,0,{each.x * WIDTH},{each.y * HEIGHT}\n" for each in objects]
    write(tmp_path / "1.png", knocked)
    (tmp_path / "marks.csv").write_text("".join(["image,label,x,y\n1.png,0,170,100\n", *rows]))
    summary = evaluate(tmp_path, model, report=tmp_path / "r.html").summary
    assert (summary.objects, summary.f1) == (len(objects), 1)


@pytest.mark.parametrize("frame", [moved(with_dots(), motion(40, -20, 2)), with_dots()[:, 80:560]])
def test_a_frame_saved_while_the_crop_follows_matches_earlier_photos(tmp_path, model_path, frame):
    model = fixed(load_model(model_path))
    saved = seen(frame, Record("", 0, 0, pose=look_at(Classifier(model), frame).pose), 10**6)
    assert saved.shape == pytest.approx((HEIGHT, WIDTH, 3), abs=2)
    apart = cv2.absdiff(cv2.resize(saved, (WIDTH, HEIGHT)), with_dots())
    assert apart[50:-50, 100:-100].mean() < 8
    paths = [write(tmp_path / f"{n}.png", with_dots() if n else saved) for n in range(4)]
    assert with_background(model, paths).reference is not None


def test_a_panned_cameras_frame_and_points_are_moved_back_with_their_keystone(model_path):
    lens = np.array([[450, 0, WIDTH / 2], [0, 450, HEIGHT / 2], [0, 0, 1]])
    frame = moved(with_dots(), lens @ cv2.Rodrigues(np.r_[0, 0.08, 0])[0] @ np.linalg.inv(lens))
    pose = look_at(Classifier(fixed(load_model(model_path))), frame).pose
    assert unmoved([pose.point((0.5, 0.7))], pose)[0] == pytest.approx([0.5, 0.7], abs=0.001)
    saved = cv2.resize(seen(frame, Record("", 0, 0, pose=pose), 10**6), (WIDTH, HEIGHT))
    assert cv2.absdiff(saved, with_dots())[50:-50, 100:-100].mean() < 8
