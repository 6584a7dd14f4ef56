"""The engine's follower, on scenes of our own making."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier
from edge_nsvm.inference.view import Follower, ViewState, reference_of, shared_reference
from edge_nsvm.models.file import load_model
from edge_nsvm.pictures.frames import View, YuvPlanes
from edge_nsvm.pictures.zones import before_view
from tests.support import PATTERNS, photo
from tests.support.scenes import HEIGHT, WIDTH, covered, filmed, motion, moved, scenery

POINTS = np.array([(0.2, 0.2), (0.8, 0.25), (0.75, 0.8), (0.25, 0.75)])
SIZE = np.array([WIDTH, HEIGHT])


def error_px(follower, matrix, size=SIZE):
    truth = cv2.perspectiveTransform(POINTS[None] * SIZE, np.array(matrix, float))[0]
    found = [follower.pose.point(point) if follower.pose else point for point in POINTS]
    return np.abs(found * size - truth).max()


def panned(degrees):
    """What turning a lens of 65 degrees does, which is no similarity."""
    lens = np.array([(500, 0, WIDTH / 2), (0, 500, HEIGHT / 2), (0, 0, 1)])
    return lens @ cv2.Rodrigues(np.radians((0, degrees, 0)))[0] @ np.linalg.inv(lens)


@pytest.fixture
def follower():
    return Follower(reference_of(filmed(scenery(), seed=99)))


def test_a_still_camera_moves_nothing(follower):
    assert follower.see(filmed(scenery(), 4, gain=0.6)) == "ok"
    assert follower.pose is None


@pytest.mark.parametrize(
    "matrix",
    [
        motion(7, 0),
        motion(-64, 36, 3),
        motion(60, -30, -3, 1.04),
        motion(0, 0, 2, 0.96),
        panned(6),
    ],
)
def test_shifts_turns_zooms_and_pans_are_found(follower, matrix):
    assert follower.see(filmed(moved(scenery(), matrix))) == "moved"
    assert error_px(follower, matrix) < 1.5


@pytest.mark.parametrize("bays", [1, -2])
def test_rows_of_like_bays_do_not_lock_on_one_bay_off(bays):
    ground = np.full((HEIGHT, 2 * WIDTH, 3), 90, np.uint8)
    for top in range(40, 300, 70):
        for x in range(0, 2 * WIDTH, 24):
            cv2.line(ground, (x, top), (x + 10, top + 45), (230,) * 3, 2, cv2.LINE_AA)
    ground[:, 800:900] = scenery()[:, :100]
    first, later = (ground[:, left : left + WIDTH] for left in (320, 320 - 24 * bays))
    follower = Follower(reference_of(filmed(first)))
    for second in range(12):
        follower.see(filmed(first if second < 2 else later, seed=second), second)
    assert error_px(follower, motion(24 * bays)) < 1.5


@pytest.mark.parametrize(
    ("frame", "matrix"),
    [
        (scenery()[:, 80:560], motion(-80)),
        (scenery()[44:316], motion(0, -44)),
        (cv2.resize(scenery(), (352, 288)), np.diag([352 / WIDTH, 288 / HEIGHT, 1])),
        (cv2.resize(scenery(), (1920, 1080)), np.diag([3, 3, 1])),
    ],
    ids=["narrower", "lower", "stretched", "larger"],
)
def test_a_frame_of_another_shape_is_followed(follower, frame, matrix):
    assert follower.see(frame).shows_scene
    assert error_px(follower, matrix, np.array(frame.shape[1::-1])) < 1.5


def test_a_zone_that_has_left_the_frame_is_gone_and_one_at_its_edge_is_cut_off(follower):
    follower.see(moved(scenery(), motion(32)))
    assert follower.pose.corners(((0.92, 0.4), (1, 0.4), (1, 0.6), (0.92, 0.6))) is None
    half = follower.pose.corners(((0.5, 0.2), (1, 0.2), (1, 0.8), (0.5, 0.8)))
    assert np.allclose(half, ((0.55, 0.2), (1, 0.2), (1, 0.8), (0.55, 0.8)), atol=0.003)


@pytest.mark.parametrize("size", [(1280, 720), (160, 120), (96, 96)])
def test_a_covered_lens_is_lost_at_any_grey_and_noise_even_with_no_reference(follower, size):
    for grey in (0, 12, 128, 255):
        for sigma in (0, 2, 10, 40):
            frame = covered(grey, sigma, grey, *size)
            assert (follower.see(frame), Follower(None).see(frame)) == ("lost", "lost")


def test_a_printed_clock_and_a_glow_do_not_hide_a_cover():
    def stamped(frame):
        return cv2.putText(frame.copy(), "2031-05-06 12:00", (10, 22), 0, 0.7, (255,) * 3, 2)

    y, x = np.mgrid[:HEIGHT, :WIDTH]
    glow = np.dstack([200 * np.exp(-((x - 200) ** 2 + (y - 150) ** 2) / 1e5)] * 3)
    for reference in (None, reference_of(stamped(scenery()))):
        assert Follower(reference).see(stamped(filmed(glow))) == "lost"


def test_fine_patterns_are_no_cover():
    assert {Follower(None).see(photo(name, 0)) for name in PATTERNS} == {"ok"}


def test_other_scenes_are_lost(follower):
    assert {follower.see(scenery(seed)) for seed in range(1, 9)} == {"lost"}


def test_dusk_a_lorry_and_falling_snow_are_not_lost(follower):
    lorry, snow = scenery().copy(), scenery() // 3 + 160
    lorry[:, 100:420] = scenery(1)[:, :320]
    for x, y in np.random.default_rng(0).integers(0, (WIDTH, HEIGHT), (1500, 2)).tolist():
        cv2.circle(snow, (x, y), 1, (255,) * 3, -1)
    for frame in (filmed(scenery(), 6, gain=0.1), lorry, snow, 255 - scenery()):
        assert follower.see(frame) == "ok"


def test_a_scene_that_changes_wholly_but_by_degrees_is_kept(follower):
    frame = scenery().copy()
    for step in range(80):
        frame[:, : 8 * step + 8] = scenery(1)[:, : 8 * step + 8]
        assert follower.see(filmed(frame, seed=step), 60 * step) == "ok"
    assert follower.changed
    assert Follower(follower.reference).see(frame) == "lost"
    assert Follower(follower.reference, follower.recent).see(moved(frame, motion(20))) == "moved"


@pytest.mark.parametrize("has_reference", [False, True])
def test_one_picture_over_minutes_and_key_frames_is_frozen_until_it_changes(
    follower, has_reference
):
    follower = follower if has_reference else Follower(None)
    states = [follower.see(scenery(), second) for second in range(0, 200, 2)]
    assert states == ["ok"] * 60 + ["frozen"] * 40
    assert follower.see(filmed(scenery(), 1), 200.1) == "ok"


def test_a_picture_that_is_repeated_only_between_key_frames_is_not_frozen(follower):
    frames = [filmed(scenery(), 1, seed) for seed in range(3)]
    states = {follower.see(frames[s // 600], s, s % 600 == 0) for s in range(0, 1800, 5)}
    assert states == {ViewState.OK}


def test_planes_are_followed_as_pixels_are(follower):
    y = cv2.cvtColor(moved(scenery(), motion(20, 10)), cv2.COLOR_BGR2GRAY)
    assert follower.see(YuvPlanes(y, y[::2, ::2], y[::2, ::2])) == "moved"
    assert error_px(follower, motion(20, 10)) < 1.5


def test_photos_share_a_reference_at_their_usual_pose_and_unrelated_ones_none():
    photos = [moved(scenery(), motion(30)), *(filmed(scenery(), seed=n) for n in range(4))]
    follower = Follower(shared_reference(photos))
    assert follower.see(scenery()) == "ok"
    assert shared_reference([*photos, scenery(1)]) is None
    assert shared_reference([covered(), *photos], 0.5) is not None
    assert shared_reference(map(scenery, range(5)), 0.5) is None


@pytest.mark.parametrize(
    "view", [View((0.25, 0.3, 0.25, 0.35)), View((0.35, 0.25, 0.35, 0.25), 90, True)]
)
def test_a_models_crop_stays_on_its_subject(model_path, view):
    scene = scenery().copy()
    scene[104:240, 152:328] = photo("stripes", 0, 176, 136)
    knocked, follower = moved(scene, motion(60, -34, 2)), Follower(reference_of(scene))
    follower.see(knocked)
    with Classifier(replace(load_model(model_path), view=view), unknown=0) as classifier:
        still, ignored, followed, outside = (
            np.array(list(result.scores.values()))
            for result in (
                classifier.classify(scene),
                classifier.classify(knocked),
                classifier.classify(knocked, pose=follower.pose),
                classifier.classify(before_view(knocked, view, None, follower.pose)),
            )
        )
    assert np.abs(followed - still).max() < np.abs(ignored - still).max() / 2
    assert outside == pytest.approx(followed, abs=0.05)
