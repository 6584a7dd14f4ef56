"""No more is decoded than the verdicts need, and what is decoded is not converted."""

import itertools
import math
import time
from contextlib import closing

import numpy as np
import pytest

from edge_nsvm import YuvPlanes
from edge_nsvm.cameras import Camera, to_bgr, video_frames
from edge_nsvm.cameras.decoder import Decoder
from edge_nsvm.cameras.thinning import Thinning
from tests.cameras.clips import encode, joined, marked, textured
from tests.live.fakes import jpeg_of
from tests.support.mjpeg_server import MjpegServer

REGULAR = {"sc_threshold": "0"}


@pytest.fixture
def decoded(monkeypatch):
    """The width of each frame that FFmpeg has made."""
    widths, advance = [], Decoder._advance
    monkeypatch.setattr(
        Decoder, "_advance", lambda self, frame: widths.append(frame.width) or advance(self, frame)
    )
    return widths


def thinned_like_the_whole(clip, fps, decoded):
    whole = [(frame.clock_s, frame.image.copy()) for frame in video_frames(clip)]
    decoded.clear()
    indices = []
    for frame in video_frames(clip, fps=fps):
        assert frame.clock_s == pytest.approx(whole[frame.index][0])
        assert np.array_equal(frame.image, whole[frame.index][1])
        indices.append(frame.index)
    return indices


@pytest.mark.parametrize(
    ("name", "codec", "options", "most"),
    [
        ("camera.mp4", "libx264", {"bf": "0"}, 4),
        ("reordered.ts", "libx264", {}, 8),
        ("hevc.mp4", "libx265", {"x265-params": "log-level=none:pools=none:scenecut=0"}, 8),
        ("old.mpg", "mpeg2video", {"sc_threshold": "1000000000"}, 8),
        ("jpegs.avi", "mjpeg", {}, 4),
    ],
)
def test_key_frames_alone_serve_a_slow_rate(name, codec, options, most, tmp_path, decoded, caplog):
    clip = encode(
        tmp_path / name, textured(80), codec, fps=25, options=REGULAR | options, gop_size=10
    )
    assert thinned_like_the_whole(clip, 1.25, decoded) == [0, 20, 40, 60]
    assert len(decoded) <= most and not caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.h264"])
def test_a_faster_rate_gets_the_very_frames_that_are_due(name, tmp_path, decoded, caplog):
    clip = encode(tmp_path / name, textured(80), fps=25, options=REGULAR, gop_size=40)
    assert thinned_like_the_whole(clip, 2.5, decoded) == list(range(0, 80, 10))
    assert not caplog.text
    if name == "a.mp4":
        assert len(decoded) < 60


@pytest.mark.parametrize("params", ["open-gop=1", "intra-refresh=1:bframes=0:ref=1"])
def test_key_frames_that_need_the_past_lose_no_verdict(params, tmp_path, decoded):
    options = REGULAR | {"x264-params": params}
    clip = encode(tmp_path / "a.mp4", textured(80), fps=25, options=options, gop_size=10)
    assert thinned_like_the_whole(clip, 1.25, decoded) == [0, 20, 40, 60]


def test_joined_recordings_are_thinned_by_one_clock(tmp_path, decoded):
    parts = [encode(tmp_path / f"{n}.ts", textured(30), options=REGULAR, gop_size=10) for n in "ab"]
    clip = joined(tmp_path / "both.ts", *parts)
    assert thinned_like_the_whole(clip, 0.5, decoded) == [0, 20, 40]


def test_a_recording_that_starts_between_key_frames_is_counted_from_the_first(tmp_path, decoded):
    clip = encode(tmp_path / "a.ts", textured(60), options=REGULAR, gop_size=10)
    content = clip.read_bytes()
    clip.write_bytes(content[len(content) // 4 // 188 * 188 :])
    assert thinned_like_the_whole(clip, 0.5, decoded)[:2] == [0, 20]


def played(fps, keys, count=1000, size_bytes=1):
    """The numbers of the packets that are decoded and of those that are used, at 25 a second."""
    thinning, decoded, used = Thinning(fps, False), [], []
    for number in range(count):
        if number in keys:
            thinning.key_frame(number / 25)
        for each, clock_s in thinning.add(number, number / 25, size_bytes, 1000):
            decoded.append(each)
            used += [each] * thinning.takes(clock_s)
    return decoded, used


def test_key_frames_that_jitter_are_each_taken():
    keys = [0, 48, 101, 149, 202, 247, 300]
    assert played(0.5, keys, 330) == (keys, keys)


@pytest.mark.parametrize("interval", range(1, 80))
def test_key_frames_of_any_interval_keep_the_rate_and_leave_no_long_gap(interval):
    decoded, used = played(0.5, range(0, 1000, interval))
    assert len(used) in (20, 21)
    assert np.diff(used).max() <= 60
    if interval in (5, 10, 20, 25, 50):
        assert decoded == used


def test_verdicts_go_on_when_key_frames_stop():
    decoded, used = played(0.5, [0, 50, 100], 400)
    assert used == list(range(0, 400, 50)) and decoded[2:] == list(range(100, 351))


def test_packets_are_held_only_up_to_a_size():
    assert len(played(0.01, [0], size_bytes=100)[0]) > 980


@pytest.mark.parametrize(
    "settings",
    [
        {"turn": (90, True)},
        {"pix_fmt": "yuv422p"},
        {"options": {"colorspace": "bt709"}},
        {"options": {"colorspace": "bt709", "color_range": "pc"}},
    ],
)
def test_planes_show_what_a_player_shows(settings, tmp_path):
    clip = encode(tmp_path / "a.mp4", [marked() * np.uint8([1, 0, 1])], **settings)
    planes = next(video_frames(clip, least_area=lambda: 0)).image
    assert isinstance(planes, YuvPlanes) and not planes.y.flags.owndata
    assert np.abs(to_bgr(planes) - next(video_frames(clip)).image.astype(int)).mean() < 2.5


@pytest.mark.parametrize("settings", [{"sample_aspect_ratio": 2}, {"pix_fmt": "yuv420p10le"}])
def test_frames_that_the_engine_cannot_read_are_converted(settings, tmp_path):
    clip = encode(tmp_path / "a.mp4", [marked()], **settings)
    found = next(video_frames(clip, least_area=lambda: 0)).image
    assert np.array_equal(found, next(video_frames(clip)).image)


def test_jpegs_are_as_small_as_is_allowed_at_each_frame(tmp_path):
    clip = encode(tmp_path / "a.mov", [marked(100, 320, 160)] * 6, "mjpeg")
    areas = [0, 0, 80 * 40, 80 * 40 + 1, math.inf, 0]
    for frame, width in zip(
        video_frames(clip, least_area=lambda: areas[0]), [320, 40, 80, 320, 320, 40], strict=True
    ):
        areas.pop(0)
        expected = marked(100, width, width // 2)
        assert np.abs(to_bgr(frame.image) - expected.astype(int)).mean() < 3


def test_jpegs_that_a_header_turns_stay_upright(tmp_path):
    clip = encode(tmp_path / "a.mov", [marked()] * 3, "mjpeg", turn=(90, False))
    for frame in video_frames(clip, least_area=lambda: 0):
        assert np.abs(to_bgr(frame.image) - np.rot90(marked()).astype(int)).mean() < 3


def test_a_camera_whose_jpegs_shrink_is_not_reduced_too_far():
    jpegs = itertools.cycle([jpeg_of(marked(100, side, side)) for side in [256] * 3 + [64] * 3])
    with MjpegServer(jpegs.__next__, 100) as server:
        camera = Camera(f"http://127.0.0.1:{server.port}/", least_area=lambda: 64 * 64)
        widths = [frame.image.y.shape[1] for frame in itertools.islice(camera.frames(), 20)]
    assert min(widths) == 64 and widths.count(256) < 10


def test_a_camera_decodes_only_the_jpegs_that_are_due(decoded):
    with MjpegServer(lambda: jpeg_of(marked()), 200) as server:
        camera = Camera(f"http://127.0.0.1:{server.port}/", fps=5)
        with closing(camera.frames()) as frames:
            start_s = next(frames).clock_s
            list(itertools.islice(frames, 3))
            assert len(decoded) <= 5 * (time.monotonic() - start_s) + 2
