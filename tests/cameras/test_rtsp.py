"""Against MediaMTX on loopback, fed by the ffmpeg program."""

import itertools
import signal
import time
from contextlib import closing

import pytest

from edge_nsvm.cameras import Camera, Frame, Outage, probe_camera, stream
from edge_nsvm.common.errors import EdgeNsvmError
from tests.cameras.clips import encode, joined, marked
from tests.support.rtsp_server import rtsp_server

LIVE = {"x264-params": "bframes=0:scenecut=0"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with rtsp_server(tmp_path_factory.mktemp("rtsp")) as served:
        yield served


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


def test_a_slow_rate_is_served_by_key_frames_alone(server, tmp_path):
    pictures = [marked(200 if n % 5 else 60) for n in range(20)]
    clip = encode(tmp_path / "slow.mp4", pictures, options=LIVE, gop_size=5)
    with server[1](clip) as url, closing(Camera(url, fps=1).frames()) as frames:
        seen = [(f.image[-1, -1, 0], f.clock_s) for f in itertools.islice(frames, 4)]
    assert [level for level, _ in seen] == pytest.approx([60] * 4, abs=5)
    assert seen[-1][1] - seen[0][1] > 2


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
