"""Teaching while a model's crop follows a camera that has moved."""

import json
from dataclasses import replace

import cv2
import pytest

from edge_nsvm import View, save_model
from edge_nsvm.inference.view import reference_of
from edge_nsvm.training.tasks.locate.points import read_points
from tests.engine.random_heads import random_head_model
from tests.live.fakes import jpeg_of
from tests.support.mjpeg_server import MjpegServer
from tests.support.scenes import HEIGHT, WIDTH, motion, moved, scenery
from tests.web.pages import served, wait_for


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("nudged")


@pytest.fixture(scope="module")
def page(folder):
    """The scene lies a twentieth of the frame to the right of its place."""
    model = random_head_model(1, view=View((0.25, 0.25, 0.25, 0.5)))
    save_model(replace(model, reference=reference_of(scenery())), folder / "counter.nsvm")
    frame = jpeg_of(moved(scenery(), motion(32)))
    with MjpegServer(lambda: frame, 5) as camera:
        flags = "-m", "counter.nsvm", "--camera", f"http://127.0.0.1:{camera.port}/video"
        with served("teach", "photos", *flags, cwd=folder) as page:
            wait_for(lambda: page.frame()[0].get("moved"))
            yield page


def test_a_counters_marks_are_moved_back_with_their_frame(page, folder):
    key = next(c["key"] for c in page.post("/add-class", name="a")["classes"] if c["name"] == "a")
    still = json.loads(page.ask("/still", b"")[1].partition(b"\n")[0])["still"]
    page.post("/mark", still=still, marks=json.dumps([[key, 0.53, 0.5], [key, 0.01, 0.5]]))
    (photo,) = (folder / "photos").glob("*.jpg")
    saved = cv2.resize(cv2.imread(str(photo)), (WIDTH, HEIGHT))
    assert cv2.absdiff(saved, scenery())[:, :-40].mean() < 8
    (point,) = read_points(photo)
    assert (point.x, point.y) == pytest.approx((0.48, 0.5), abs=0.003)


@pytest.mark.parametrize(
    ("rotation", "flip", "place"),
    [("0", "false", [0.35, 0.4]), ("90", "false", [0.4, 0.35]), ("0", "true", [0.45, 0.4])],
)
def test_a_redrawn_crop_is_shown_where_it_was_drawn_and_trained_in_its_old_place(
    page, rotation, flip, place
):
    state = page.post("/view", crop="0.4,0.4,0.2,0.3", rotation=rotation, flip=flip)
    assert state["view"]["crop"] == pytest.approx([0.4, 0.4, 0.2, 0.3], abs=0.002)
    trained = json.loads(f"[{state['command'].partition('--crop')[2].split()[0]}]")
    assert trained == pytest.approx([*place, 0.2, 0.3], abs=0.003)
