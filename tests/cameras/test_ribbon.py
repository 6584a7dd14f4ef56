import importlib
import itertools
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_nsvm.cameras import (
    Camera,
    Frame,
    Outage,
    adequate_area,
    picamera,
    probe_camera,
    rpicam,
    to_bgr,
)
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import parse_size
from edge_nsvm.pictures.frames import View, YuvPlanes
from tests.common.test_memory import least_budget, watched
from tests.support import edge_nsvm

STAND_INS = Path(__file__).parent / "stand_ins"


@pytest.fixture
def rpicam_vid(tmp_path, monkeypatch):
    program = tmp_path / "rpicam-vid"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{STAND_INS}/rpicam_vid.py" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setitem(sys.modules, "picamera2", None)


@pytest.fixture(params=["picamera2", "rpicam"])
def driver(request, rpicam_vid, monkeypatch):
    # A loaded machine must not pass for a slow sensor, whose settling is cut short.
    monkeypatch.setattr("edge_nsvm.cameras.camera._SETTLING_S", 60)
    if request.param == "picamera2":
        monkeypatch.syspath_prepend(STAND_INS)
        del sys.modules["picamera2"]
    return request.param


@pytest.mark.parametrize("area", [112 * 112, 256 * 256, 800 * 600])
def test_any_size_shows_the_whole_field_in_true_colours_from_the_first_frame(driver, area):
    camera = Camera(driver, area=area)
    with closing(camera.frames()) as frames:
        for frame in itertools.islice(frames, 8):
            assert isinstance(frame.image, YuvPlanes)
            pixels = to_bgr(frame.image).astype(int)
            width = pixels.shape[1]
            assert np.abs(pixels[:, : width // 5] - (255, 0, 0)).max() <= 2
            assert np.abs(pixels[:, width // 3 :] - (0, 0, 255)).max() <= 2
    assert camera.name == f"{driver}:0"
    assert 0.9 * area < frame.image.y.size <= 4 * area


def test_a_run_from_a_ribbon_camera_loads_no_image_library(rpicam_vid, model_path, tmp_path):
    done = edge_nsvm(
        *("run", "-m", model_path, "--camera", "--frames", 5, "--csv", tmp_path / "log.csv"),
        *("--memory-budget", "96M", "--on-change", "true"),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 5)
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"cv2", "av", "PIL", "pillow_heif"}


def test_opencv_is_planned_for_where_an_output_loads_it(rpicam_vid, model_path, tmp_path):
    run = ["run", "-m", model_path, "--camera", "--frames", 2, "--save-snapshots", tmp_path / "s"]
    least = least_budget(*run)
    status, peak, _ = watched(*run, "--memory-budget", least)
    assert status == 0
    assert peak <= parse_size(least)


def test_a_crop_asks_for_a_larger_frame_up_to_a_limit():
    whole, quarter, speck = (adequate_area(256**2, View((0, 0, s, s))) for s in (1, 0.5, 0.01))
    assert 256**2 <= whole == quarter / 4
    assert speck == 1280 * 960


def test_a_sensor_that_hangs_is_reported_and_reopened(driver, monkeypatch):
    monkeypatch.setenv("STAND_IN_FRAMES", "25")
    monkeypatch.setattr(picamera, "_CLOSE_S", 0.1)
    with closing(Camera(driver).frames()) as frames:
        assert isinstance(next(frames), Frame)
        for module in (picamera, rpicam):
            monkeypatch.setattr(module, "STALL_S", 1.0)
        assert any(isinstance(event, Outage) for event in frames)
        monkeypatch.delenv("STAND_IN_FRAMES")
        assert to_bgr(next(frames).image)[0, -1, 2] > 250


def test_a_camera_that_opens_but_gives_nothing_is_an_error(driver, monkeypatch):
    monkeypatch.setenv("STAND_IN_FRAMES", "0")
    monkeypatch.setattr("edge_nsvm.cameras.camera.FIRST_FRAME_S", 60)
    monkeypatch.setattr(picamera, "_CLOSE_S", 0.1)
    camera = Camera(driver)
    for module in (picamera, rpicam):
        monkeypatch.setattr(module, "STALL_S", 0.5)
    with pytest.raises(EdgeNsvmError, match=f"{driver}:0: .*check the ribbon cable"):
        next(camera.frames())


def test_a_hung_picamera_does_not_keep_the_process_alive():
    script = "from edge_nsvm.cameras import *; f = Camera('picamera2').frames(); next(f); f.close()"
    environment = os.environ | {"PYTHONPATH": str(STAND_INS), "STAND_IN_FRAMES": "21"}
    assert (
        subprocess.run([sys.executable, "-c", script], env=environment, timeout=60).returncode == 0
    )


def test_by_default_rpicam_is_used_and_picamera2_is_not_even_loaded(rpicam_vid, monkeypatch):
    monkeypatch.syspath_prepend(STAND_INS)
    del sys.modules["picamera2"]
    probe = probe_camera()
    assert (probe.name, probe.width, probe.height) == ("rpicam:0", 640, 480)
    assert "picamera2" not in sys.modules


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise ValueError('numpy.dtype size changed')", "numpy.dtype size changed"),
        ("class Picamera2: ...", "older than 0.3.20"),
    ],
)
def test_an_unusable_picamera2_is_named(source, cause, rpicam_vid, tmp_path, monkeypatch, caplog):
    (tmp_path / "picamera2.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    del sys.modules["picamera2"]
    with pytest.raises(EdgeNsvmError, match="no such ribbon camera"):
        Camera("picamera2")
    assert cause in caplog.text


def test_picamera2_reads_the_whole_sensor_where_its_smaller_mode_crops(rpicam_vid, monkeypatch):
    monkeypatch.syspath_prepend(STAND_INS)
    del sys.modules["picamera2"]
    monkeypatch.setattr("edge_nsvm.cameras.camera._SETTLING_S", 60)
    sensor = importlib.import_module("sensor")
    monkeypatch.setattr(sensor, "MODES", [m for m in sensor.MODES if m[0] != (1640, 1232)])
    with closing(Camera("picamera2").frames()) as frames:
        assert to_bgr(next(frames).image)[0, 100, 0] > 250


def test_a_ribbon_camera_that_is_not_there_is_named(driver):
    with pytest.raises(EdgeNsvmError, match=f"{driver}:1: no such ribbon camera"):
        Camera(f"{driver}:1")
