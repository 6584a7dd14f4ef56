"""Against MediaMTX on loopback, fed by the ffmpeg program."""

import itertools
import json
import signal
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from edge_nsvm.cameras import Camera, Frame, Outage, probe_camera, stream
from edge_nsvm.common.errors import EdgeNsvmError
from tests.cameras.clips import encode, joined, marked
from tests.support import program
from tests.support.broker import reserved_port, wait_for, wait_until_listening

LIVE = {"x264-params": "bframes=0:scenecut=0"}


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its address, with a login; a way to publish a clip over and over; and its process."""
    folder = tmp_path_factory.mktemp("rtsp")
    log = folder / "log"
    with reserved_port() as port, log.open("wb") as output:
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "me", "pass": "hunter2", "permissions": rights}],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        address = f"rtsp://me:hunter2@127.0.0.1:{port}"

        @contextmanager
        def publish(clip):
            url, start = f"{address}/{clip.stem}", log.stat().st_size
            source = ["-v", "fatal", "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"]
            with running([program("ffmpeg"), *source, "-rtsp_transport", "tcp", "-f", "rtsp", url]):
                wait_for(lambda: f"publishing to path '{clip.stem}'" in log.read_text()[start:])
                yield url

        with running([program("mediamtx")], cwd=folder, stdout=output) as process:
            wait_until_listening(port)
            yield address, publish, process


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_stream_with_a_password_is_read(codec, server, tmp_path):
    clip = encode(tmp_path / f"{codec}.mp4", [marked(120)] * 20, codec, gop_size=5, max_b_frames=0)
    with server[1](clip) as url, closing(Camera(url).frames()) as frames:
        for frame in itertools.islice(frames, 5):
            assert frame.image[-1, -1].tolist() == pytest.approx([120] * 3, abs=5)
            assert "hunter2" not in frame.source


def test_a_key_frame_every_ten_seconds_is_waited_for(server, tmp_path):
    clip = encode(tmp_path / "rare.mp4", [marked(200)] * 100, options=LIVE, gop_size=100)
    with server[1](clip) as url, closing(Camera(url).frames()) as frames:
        assert next(frames).image[-1, -1].tolist() == pytest.approx([200] * 3, abs=5)


def test_frames_follow_a_stream_that_grows_and_shrinks(server, tmp_path):
    shown = {64: 60, 128: 180}
    parts = [
        encode(tmp_path / f"{side}.ts", [marked(level, side, side)] * 8, options=LIVE)
        for side, level in shown.items()
    ]
    sides = []
    with server[1](joined(tmp_path / "both.ts", *parts)) as url:
        for frame in itertools.islice(Camera(url).frames(), 200):
            side = len(frame.image)
            assert frame.image[-1, -1].tolist() == pytest.approx([shown[side]] * 3, abs=5)
            sides += [side] * (sides[-1:] != [side])
            if len(sides) == 3:
                return
    pytest.fail(f"only saw {sides}")


def test_a_camera_that_goes_away_is_reported_and_found_again(server, tmp_path):
    clip = encode(tmp_path / "away.mp4", [marked()] * 20, options=LIVE, gop_size=5)
    with server[1](clip) as url:
        frames = Camera(url).frames()
        next(frames)
    assert any(isinstance(event, Outage) for event in frames)
    with server[1](clip), closing(frames):
        assert isinstance(next(frames), Frame)


def test_a_silent_server_is_reported_after_one_wait_with_no_old_frame(
    server, tmp_path, monkeypatch
):
    monkeypatch.setattr(stream, "STALL_S", 2.0)
    clip = encode(tmp_path / "silent.mp4", [marked()] * 20, options=LIVE, gop_size=5)
    with server[1](clip) as url, closing(Camera(url).frames()) as frames:
        list(itertools.islice(frames, 10))
        server[2].send_signal(signal.SIGSTOP)
        stopped_s = time.monotonic()
        late = list(itertools.takewhile(lambda event: isinstance(event, Frame), frames))
        server[2].send_signal(signal.SIGCONT)
        assert time.monotonic() - stopped_s < 3.9
        assert all(frame.clock_s < stopped_s + 1.9 for frame in late)
        assert isinstance(next(frames), Frame)


def test_a_wrong_password_and_a_wrong_path_are_told_apart(server):
    with pytest.raises(EdgeNsvmError, match="check the user name and the password"):
        probe_camera(server[0].replace("hunter2", "wrong") + "/absent")
    with pytest.raises(EdgeNsvmError, match="404 Not Found"):
        probe_camera(server[0] + "/absent")
