import cv2
import numpy as np
import pytest

from edge_nsvm.backbone.picture import Shrinker
from edge_nsvm.pictures.frames import View, YuvPlanes

BGR = cv2.resize(np.random.default_rng(0).integers(40, 216, (6, 8, 3), np.uint8), (640, 480))


def shrunk(image, view=None, rgb=False):
    return Shrinker(48, 64, view or View()).rgb(image, rgb).astype(int)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_network_sees_the_models_view(rotation, flip):
    view = View((0.1, 0.3, 0.5, 0.6), rotation, flip)
    expected = cv2.resize(view.apply(BGR).copy(), (64, 48), interpolation=cv2.INTER_AREA)
    assert abs(shrunk(BGR, view) - expected[..., ::-1]).max() <= 2


def test_every_layout_of_a_frame_gives_the_same_picture():
    expected, opaque = shrunk(BGR), np.full((480, 640), 255, np.uint8)
    assert np.array_equal(shrunk(BGR[..., ::-1], rgb=True), expected)
    assert np.array_equal(shrunk(np.dstack([BGR, opaque])), expected)
    assert np.array_equal(shrunk(np.dstack([BGR[..., ::-1], opaque]), rgb=True), expected)
    assert np.array_equal(shrunk(BGR[..., 1:2]), expected[..., [1, 1, 1]])


def test_a_cameras_planes_give_the_picture_of_their_bgr():
    y, v, u = cv2.split(cv2.cvtColor(BGR, cv2.COLOR_BGR2YCrCb))
    planes = YuvPlanes(y, *(cv2.resize(plane, (320, 240)) for plane in (u, v)))
    view = View((0.25, 0, 0.5, 1), 90)
    assert abs(shrunk(planes, view) - shrunk(BGR, view)).max() <= 4


def test_fine_stripes_average_out_instead_of_aliasing():
    stripes = np.tile(np.array([255, 0, 0, 0], np.uint8), (192, 64))
    assert abs(shrunk(stripes) - 64).max() <= 1
