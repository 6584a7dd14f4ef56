"""A camera that is not yet awake when the run starts."""

import threading
from contextlib import ExitStack, closing

import pytest

from edge_nsvm.cameras import Camera
from edge_nsvm.cameras.device import Address, Asleep, Device
from edge_nsvm.common.errors import EdgeNsvmError
from tests.live.fakes import grey, jpeg_of
from tests.support.broker import reserved_port, wait_for
from tests.support.mjpeg_server import MjpegServer


def test_a_network_camera_that_is_still_starting_is_waited_for(caplog):
    with reserved_port() as port, ExitStack() as opened:

        def start():
            wait_for(lambda: "refused. Giving it 60 s" in caplog.text)
            opened.enter_context(MjpegServer(lambda: jpeg_of(grey(90)), 100, port))

        threading.Thread(target=start, daemon=True).start()
        with closing(Camera(f"http://127.0.0.1:{port}", wake_s=60).frames()) as frames:
            assert next(frames).image.mean() == 90


def test_one_that_never_starts_is_given_up():
    with reserved_port() as port, pytest.raises(EdgeNsvmError, match="refused"):
        next(Camera(f"http://127.0.0.1:{port}", wake_s=0.5).frames())


def test_a_wrong_password_is_not_waited_out():
    with MjpegServer(bytes, 1, login="me:x") as server, pytest.raises(EdgeNsvmError, match="user"):
        next(Camera(f"http://127.0.0.1:{server.port}", wake_s=9999).frames())


def test_a_sensor_that_outlasts_its_drivers_patience_is_not_opened_again(monkeypatch):
    class Slow(Device):
        settling_frames, silences = 1, 3

        def grab(self):
            self.silences -= 1
            if self.silences >= 0:
                raise Asleep("gives no frames")

        def retrieve(self, buffer):
            return grey(90), grey(90)

        def close(self):
            pass

    address = Address("slow", lambda _: Slow())
    monkeypatch.setattr("edge_nsvm.cameras.camera.find_camera", lambda _: address)
    with closing(Camera(wake_s=45).frames()) as frames:
        assert next(frames).image.mean() == 90
