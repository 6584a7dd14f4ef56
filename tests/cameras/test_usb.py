"""Against a made-up /sys and /dev, and a stand-in for OpenCV's V4L2 capture."""

import itertools
import os
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_nsvm.cameras import Camera, Outage, find, probe_camera
from edge_nsvm.cameras.device import Address
from edge_nsvm.common.errors import EdgeNsvmError
from tests.live.fakes import grey, jpeg_of


class Webcam:
    format = "YUYV"
    sizes = ((320, 240), (640, 480), (1280, 720))

    def __init__(self, path, backend):
        self.path, self.count = Path(path).resolve(), 0
        self.asked = {cv2.CAP_PROP_FRAME_WIDTH: 1280, cv2.CAP_PROP_FRAME_HEIGHT: 720}

    def set(self, name, value):
        self.asked[name] = value
        return True

    def isOpened(self):
        return True

    def get(self, name):
        if name == cv2.CAP_PROP_FOURCC:
            return cv2.VideoWriter.fourcc(*self.format)
        wanted = self.asked[cv2.CAP_PROP_FRAME_WIDTH]
        size = min(self.sizes, key=lambda size: abs(size[0] - wanted))
        return size[name == cv2.CAP_PROP_FRAME_HEIGHT]

    def grab(self):
        time.sleep(0.002)
        self.count += 1
        return self.path.exists()

    def retrieve(self, buffer):
        return True, grey(200 * (self.count > 15), *map(self.get, self.asked))

    def release(self):
        pass


@pytest.fixture
def plug(tmp_path, monkeypatch):
    monkeypatch.setattr(find, "DEV", tmp_path / "dev")
    monkeypatch.setattr(find, "SYSFS", tmp_path / "sys")
    monkeypatch.setattr(find, "_RIBBON_DRIVERS", {})
    monkeypatch.setattr("edge_nsvm.cameras.camera._SETTLING_S", 60)
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    (find.DEV / "v4l/by-id").mkdir(parents=True)

    def add(number, name, index=0):
        node = find.SYSFS / f"video{number}"
        node.mkdir(parents=True)
        (node / "name").write_text(f"{name}\n")
        (node / "index").write_text(f"{index}\n")
        device = find.DEV / node.name
        device.touch()
        return device

    return add


def test_the_default_passes_over_nodes_that_are_no_cameras(plug):
    for number, name in [(0, "unicam-image"), (10, "bcm2835-codec-decode"), (19, "rpivid")]:
        plug(number, name)
    with pytest.raises(EdgeNsvmError, match="no camera found"):
        Camera()
    plug(2, "C270 HD WEBCAM", index=1)
    webcam = plug(21, "C270 HD WEBCAM")
    assert Camera().name == Camera("21").name == Camera(str(webcam)).name == str(webcam)


def test_the_index_of_a_ribbon_camera_leads_to_its_driver(plug):
    plug(0, "rp1-cfe-csi2_ch0")
    with pytest.raises(EdgeNsvmError, match="rpicam-apps"):
        Camera("0")
    find._RIBBON_DRIVERS["rpicam"] = lambda: [Address("rpicam:0", None)]
    assert Camera("0").name == "rpicam:0"


def test_a_missing_device_is_named(plug):
    with pytest.raises(EdgeNsvmError, match="video7: no such camera"):
        Camera("7")


@pytest.mark.parametrize(("area", "width"), [(25_000, 320), (98_000, 640), (900_000, 640)])
def test_the_size_is_the_smallest_adequate_one_of_the_same_shape(plug, area, width):
    plug(0, "Webcam")
    with closing(Camera(area=area).frames()) as frames:
        image = next(frames).image
    assert image.shape == (width * 3 // 4, width, 3)
    assert image.min() == 200


def test_a_camera_is_found_again_under_another_number(plug):
    first, link = plug(0, "Webcam"), find.DEV / "v4l/by-id/usb-Webcam-video-index0"
    link.symlink_to(first)
    with closing(Camera().frames()) as frames:
        next(frames)
        first.unlink()
        assert any(isinstance(event, Outage) for event in frames)
        link.unlink()
        link.symlink_to(plug(2, "Webcam"))
        assert [frame.image.min() for frame in itertools.islice(frames, 2)] == [200, 200]


def test_a_frame_that_cannot_be_decoded_is_left_out_but_many_are_a_fault(plug, monkeypatch):
    plug(0, "webcam")
    whole, good = Webcam.retrieve, itertools.cycle([True, False])
    monkeypatch.setattr(Webcam, "retrieve", lambda *given: (next(good), whole(*given)[1]))
    with closing(Camera().frames()) as frames:
        assert not any(isinstance(event, Outage) for event in itertools.islice(frames, 10))
        good = itertools.repeat(False)
        assert "cannot be decoded" in next(e for e in frames if isinstance(e, Outage)).reason


def test_a_cameras_jpegs_are_decoded_no_larger_than_is_needed(plug, monkeypatch):
    plug(0, "webcam")
    content = np.frombuffer(jpeg_of(grey(200, 1280, 720)), np.uint8)[None]
    contents = itertools.cycle([content[:, :100], content])
    monkeypatch.setattr(Webcam, "format", "MJPG")
    monkeypatch.setattr(Webcam, "sizes", [(1280, 720)])
    monkeypatch.setattr(
        Webcam,
        "retrieve",
        lambda self, _: (self.asked[cv2.CAP_PROP_CONVERT_RGB] == 0, next(contents)),
    )
    with closing(Camera(least_area=lambda: 100_000).frames()) as frames:
        image = next(frames).image
    assert image.shape == (360, 640, 3) and image.min() == 200


def test_opencv_is_told_to_wait_no_longer_than_we_do(plug, monkeypatch):
    plug(0, "webcam")
    monkeypatch.delenv("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", raising=False)
    probe_camera()
    assert os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] == "5"


def test_a_frame_that_comes_as_one_long_row_gets_its_shape_back(plug, monkeypatch):
    plug(0, "webcam")
    whole = Webcam.retrieve
    monkeypatch.setattr(
        Webcam, "retrieve", lambda self, buffer: (True, whole(self, buffer)[1].reshape(1, -1))
    )
    with closing(Camera().frames()) as frames:
        assert next(frames).image.shape in [(height, width, 3) for width, height in Webcam.sizes]
