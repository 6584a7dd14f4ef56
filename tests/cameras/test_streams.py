import itertools
import threading
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm.cameras import Camera, Frame, Outage, stream
from edge_nsvm.cameras.pacing import Backoff, RateLimit
from edge_nsvm.cameras.redact import redact
from edge_nsvm.common.errors import EdgeNsvmError
from tests.live.fakes import grey, jpeg_of
from tests.support.broker import reserved_port, wait_for
from tests.support.mjpeg_server import MjpegServer


def showing(level, **options):
    return MjpegServer(lambda: jpeg_of(grey(level)), 200, **options)


def camera_of(server, login="", **options):
    return Camera(f"http://{login}127.0.0.1:{server.port}/video", **options)


def test_a_slow_reader_gets_the_newest_frame_and_its_own_stays_whole():
    level = [50]
    server = MjpegServer(lambda: jpeg_of(grey(level[0])), 200)
    with server, closing(camera_of(server).frames()) as frames:
        held = next(frames)
        time.sleep(0.5)
        level[0] = 200
        time.sleep(0.5)
        assert held.image.max() == 50
        # A queue would hold a hundred old frames. A loaded machine may still be draining a few.
        for _ in range(20):
            if next(frames).image.min() == 200:
                return
            time.sleep(0.5)
    pytest.fail("stale frames")


def test_frames_turn_through_three_buffers():
    with showing(90) as server:
        images = [frame.image for frame in itertools.islice(camera_of(server).frames(), 40)]
    assert len({image.ctypes.data for image in images}) <= 3


def test_a_stream_that_ends_is_reported_once_and_reopened_without_showing_its_password(
    caplog, capfd
):
    with reserved_port() as port:
        with showing(50, port=port, login="me:hunter2") as server:
            frames = camera_of(server, "me:hunter2@").frames()
            first = next(frames)
        outage = next(event for event in frames if isinstance(event, Outage))
        time.sleep(0.5)
        with showing(200, port=port, login="me:hunter2"), closing(frames):
            assert next(frames).image.min() == 200
    assert caplog.text.count("reopening") == 1
    assert first.source == f"http://***@127.0.0.1:{port}/video"
    assert "hunter2" not in f"{outage}{caplog.text}{capfd.readouterr()}"


def test_a_stream_that_stalls_is_reported_and_recovers(monkeypatch):
    monkeypatch.setattr(stream, "STALL_S", 0.5)
    with showing(50) as server, closing(camera_of(server).frames()) as frames:
        list(itertools.islice(frames, 10))
        server.flowing.clear()
        assert any(isinstance(event, Outage) for event in frames)
        server.flowing.set()
        assert isinstance(next(frames), Frame)


def test_a_stalled_stream_does_not_block_stopping(monkeypatch):
    monkeypatch.setattr(stream, "STALL_S", 300)
    stop, seen = threading.Event(), []
    with showing(50) as server:
        thread = threading.Thread(target=seen.extend, args=[camera_of(server).frames(stop.is_set)])
        thread.start()
        wait_for(lambda: seen)
        server.flowing.clear()
        time.sleep(0.2)
        stop.set()
        wait_for(lambda: not thread.is_alive())


def test_a_wrong_password_is_an_error_that_does_not_repeat_it(capfd):
    with showing(50, login="me:right") as server, pytest.raises(EdgeNsvmError) as caught:
        next(camera_of(server, "me:hunter2@").frames())
    assert "the password" in str(caught.value)
    assert "hunter2" not in f"{caught.value}{capfd.readouterr()}"


def test_a_stream_that_opens_and_stays_silent_is_an_error(monkeypatch):
    monkeypatch.setattr(stream, "WAIT_S", 0.3)
    with showing(50) as server, pytest.raises(EdgeNsvmError, match="gave no frame for"):
        server.flowing.clear()
        next(camera_of(server).frames())


def test_a_refused_size_is_an_error_before_any_frame():
    def refuse(needs_bytes):
        raise EdgeNsvmError(f"needs {needs_bytes >> 20} MiB")

    with showing(50) as server, pytest.raises(EdgeNsvmError, match=r"needs \d+ MiB"):
        next(camera_of(server, admit=refuse).frames())


def test_fps_spaces_the_frames_out():
    with showing(50) as server:
        clocks_s = [f.clock_s for f in itertools.islice(camera_of(server, fps=10).frames(), 6)]
    assert clocks_s[-1] - clocks_s[0] >= 0.45


@pytest.mark.parametrize("fps", [1, 7, 20, 30])
def test_the_rate_limit_holds_the_mean_rate(fps):
    limit = RateLimit(fps)
    assert sum(limit.allows(n / 30) for n in range(300)) == 10 * fps


def test_retries_back_off_to_a_limit():
    backoff = Backoff()
    assert [backoff.next_s() for _ in range(8)] == [0.25, 0.5, 1, 2, 4, 8, 15, 15]


@pytest.mark.parametrize(
    "pattern",
    [
        "rtsp://admin:{}@camera.example:554/stream",
        "rtsp:/admin:{}@camera.example/stream",
        "admin:{}@camera.example/stream",
        "http://camera.example/videostream.cgi?user=admin&pwd={}",
        "http://camera.example:81/video?key={}",
        "rtsp://camera.example:554/user=admin_password={}_channel=1",
    ],
)
@given(st.text("QZ@:/#?&=% ", max_size=8))
def test_no_part_of_a_password_survives_redaction(pattern, middle):
    assert not set("QZ") & set(redact(pattern.format(f"Q{middle}Z")))


def test_redaction_keeps_what_identifies_the_camera():
    assert redact("rtsp://a:p@ss@camera.example:554/s1") == "rtsp://***@camera.example:554/s1"
    assert redact("rtsp://camera.example:554/s1") == "rtsp://camera.example:554/s1"
