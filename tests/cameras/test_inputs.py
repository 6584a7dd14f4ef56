import itertools
import os
import time
from pathlib import Path

import pytest

from edge_nsvm.cameras import Camera, Files
from edge_nsvm.common.errors import EdgeNsvmError
from tests.live.fakes import grey, jpeg_of, write_video

LEVELS = range(0, 200, 20)


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "clip.avi", [grey(level) for level in LEVELS], fps=20)


def levels(frames):
    return [round(frame.image.mean() / 20) * 20 for frame in frames]


@pytest.mark.parametrize("name", ["12:30.avi", "100%d 猫.AVI", os.fsdecode(b"caf\xe9.avi")])
def test_every_frame_of_a_video_is_read_whatever_its_name(video, name, monkeypatch):
    monkeypatch.chdir(video.parent)
    assert levels(Files([video.rename(name)]).frames()) == list(LEVELS)


def test_a_video_is_read_into_one_buffer_and_thinned_by_its_own_time(video):
    frames = list(Files([video], fps=5).frames())
    assert [frame.index for frame in frames] == [0, 4, 8]
    assert len({frame.image.ctypes.data for frame in frames}) == 1


def test_bad_files_are_named_and_skipped(video, tmp_path, caplog, capfd):
    (tmp_path / "good.jpg").write_bytes(jpeg_of(grey(40)))
    bad = [tmp_path / name for name in ("text.mp4", "text.jpg", "absent.mp4", "absent.jpg")]
    for path in bad[:2]:
        path.write_text("not a picture")
    files = Files([*bad, tmp_path / "good.jpg"])
    assert levels(files.frames()) == [40]
    assert files.skipped == 4
    assert all(caplog.text.count(str(path)) == 1 for path in bad)
    assert capfd.readouterr() == ("", "")


def test_a_truncated_video_gives_what_it_has_and_says_so(tmp_path, caplog):
    video = write_video(tmp_path / "cut.avi", [grey(90)] * 200)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert 0 < len(list(Files([video]).frames())) < 200
    assert "of about 200 frames" in caplog.text


def test_an_empty_folder_and_a_url_are_refused_with_the_remedy(tmp_path):
    with pytest.raises(EdgeNsvmError, match="no photos in this folder"):
        Files([tmp_path])
    with pytest.raises(EdgeNsvmError, match=r"^rtsp:/\*\*\*@camera.example/1: .*--camera"):
        Files([Path("rtsp://me:hunter2@camera.example/1")])


def test_a_video_as_a_camera_ends_with_its_last_frame(video):
    seen = levels(Camera(str(video)).frames())
    assert seen[-1] == LEVELS[-1]
    assert seen == sorted(set(seen))


def test_a_video_as_a_camera_plays_at_its_own_rate_and_can_repeat(video):
    frames = Camera(str(video), repeat=True).frames()
    start_s = time.monotonic()
    assert len(levels(itertools.islice(frames, 11))) == 11
    assert time.monotonic() - start_s >= 0.45
