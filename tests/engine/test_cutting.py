"""Zones and views, as the engine cuts them."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm import Classifier, EdgeNsvmError, View, YuvPlanes
from edge_nsvm.live import MotionGate
from edge_nsvm.pictures.zones import straighten
from tests.support import photo

FRAME = cv2.GaussianBlur(photo("checks", 3, 320, 240), (0, 0), 2)
PLANES = YuvPlanes(FRAME[..., 0], FRAME[::2, ::2, 1], FRAME[::2, ::2, 2])
SLANTED = ((0.3, 0.1), (0.6, 0.2), (0.9, 0.9), (0.1, 0.7))
UPRIGHT = ((0.25, 0.5), (0.75, 0.5), (0.75, 1), (0.25, 1))
SPECK = ((0, 0), (1e-3, 0), (2e-3, 1e-3), (0, 2e-3))


@pytest.mark.parametrize("first", range(4))
def test_a_zone_is_straightened_as_opencvs_perspective_warp_does_it(first):
    corners = np.roll(SLANTED, first, 0)
    ours, pixels = straighten(FRAME, corners), corners * (320, 240)
    height, width = ours.shape[:2]
    sides = np.linalg.norm(pixels - np.roll(pixels, -1, 0), axis=1)
    assert (width, height) == pytest.approx((sides[:2] + sides[2:]) / 2, abs=0.6)
    square = np.array([(0, 0), (width, 0), (width, height), (0, height)])
    matrix = cv2.getPerspectiveTransform(np.float32(pixels - 0.5), np.float32(square - 0.5))
    theirs = cv2.warpPerspective(FRAME, matrix, (width, height))
    assert cv2.absdiff(ours, theirs).max() <= 2


def test_an_upright_zone_is_the_frames_own_pixels():
    np.testing.assert_array_equal(straighten(FRAME, UPRIGHT), FRAME[120:, 80:240])


@pytest.mark.parametrize("corners", [SLANTED, UPRIGHT, SPECK])
@pytest.mark.parametrize("image", [FRAME, PLANES])
def test_a_zone_scores_as_its_straightened_picture_does(model_path, image, corners):
    classifier = Classifier(model_path)
    cut = classifier.classify(straighten(image, corners))
    assert classifier.classify(image, corners=corners).scores == cut.scores


@pytest.mark.parametrize(
    "corners",
    [
        SLANTED[::-1],
        (SLANTED[1], SLANTED[0], *SLANTED[2:]),
        ((0, 0), (1.1, 0), (1, 1), (0, 1)),
        ((0, 0), (1, 0), (0.2, 0.2), (0, 1)),
        ((0, 0), (1, 0), (1, float("nan")), (0, 1)),
        SLANTED[:3],
    ],
)
def test_corners_that_make_no_zone_are_refused(model_path, corners):
    with pytest.raises(EdgeNsvmError, match="corners"):
        Classifier(model_path).classify(FRAME, corners=corners)


def test_a_polygons_picture_is_the_box_around_it():
    triangle = (0.5, 0.25), (0.75, 0.5), (0.25, 0.5)
    np.testing.assert_array_equal(straighten(FRAME, triangle), FRAME[60:120, 80:240])
    with pytest.raises(EdgeNsvmError, match="corners"):
        straighten(FRAME, [*triangle, (0.1, float("nan"))])


def test_a_zones_gate_sees_only_that_zone():
    gate, outside, inside = MotionGate(), FRAME.copy(), FRAME.copy()
    outside[:80, 240:] = inside[100:130, 140:170] = 255
    passed = [gate.passes(frame, 0, corners=SLANTED) for frame in (FRAME, outside, inside, inside)]
    assert passed == [True, False, True, False]


@given(left=st.integers(0, 19), width=st.integers(1, 20))
def test_a_crop_rounds_its_edges_as_the_released_one_did(left, width):
    left, width = left / 20, min(width, 20 - left) / 20
    view = View((left, 0, width, 1))
    for size in range(1, 300):
        first = min(round(left * size), size - 1)
        kept = range(size)[first : max(first + 1, round((left + width) * size))]
        assert view.apply(np.arange(size)[None])[0].tolist() == list(kept)
