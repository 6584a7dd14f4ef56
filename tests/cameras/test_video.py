import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from edge_nsvm.cameras import Camera, Files, Frame, sample_video, video_frames
from edge_nsvm.cameras.decoder import Decoder
from edge_nsvm.common.errors import EdgeNsvmError
from tests.cameras.clips import encode, joined, marked, textured
from tests.live.fakes import jpeg_of
from tests.support import program


def copies(frames):
    return [(frame.clock_s, frame.image.copy()) for frame in frames]


def near(pixels, expected, levels=4):
    return pixels.shape == expected.shape and np.abs(pixels - expected.astype(int)).mean() < levels


def ffmpeg(*arguments):
    command = [program("ffmpeg"), "-v", "error", *map(str, arguments)]
    return subprocess.check_output(command, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("name", "codec", "settings"),
    [
        ("av1.mp4", "libsvtav1", {}),
        ("hevc.mov", "libx265", {"pix_fmt": "yuv420p10le"}),
        ("vp9.webm", "libvpx-vp9", {}),
        ("deep.mkv", "libx264", {"pix_fmt": "yuv444p10le"}),
        ("reordered.avi", "libx264", {}),
        ("recorder.dav", "libx264", {"format": "mpegts"}),
        ("no suffix", "libx264", {"format": "mp4"}),
        ("misnamed.jpg", "libx264", {"format": "mp4"}),
        ("bare.264", "libx264", {"format": "h264"}),
        ("bare.mjpeg", "mjpeg", {"format": "mjpeg", "fps": 25}),
        ("bare jpegs", "mjpeg", {"format": "mjpeg", "fps": 25}),
    ],
)
def test_the_decoder_says_what_a_file_is(name, codec, settings, tmp_path, caplog):
    pictures = [marked(level) for level in range(40, 200, 20)]
    frames = copies(Files([encode(tmp_path / name, pictures, codec, **settings)]).frames())
    assert len(frames) == len(pictures)
    assert all(near(pixels, shown) for (_, pixels), shown in zip(frames, pictures, strict=True))
    clocks_s = np.arange(8) / settings.get("fps", 10)
    assert [clock_s for clock_s, _ in frames] == pytest.approx(clocks_s, abs=0.002)
    assert not caplog.text


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_video_is_turned_and_mirrored_as_its_header_says(degrees, mirrored, tmp_path):
    clip = encode(tmp_path / "phone.mp4", [marked()], turn=(degrees, mirrored))
    expected = np.rot90(marked(), degrees // 90)[:, :: -1 if mirrored else 1]
    assert near(next(video_frames(clip)).image, expected)


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    clip = encode(tmp_path / "narrow.mp4", [marked(width=48)], sample_aspect_ratio=2)
    assert near(next(video_frames(clip)).image, marked())


@pytest.mark.parametrize(
    ("matrix", "levels"), [("bt709", "tv"), ("bt709", "pc"), ("bt470bg", "tv")]
)
def test_colours_follow_the_videos_own_matrix_and_range(matrix, levels, tmp_path):
    scale = f"format=rgb24,scale=out_color_matrix={matrix}:out_range={levels},format=yuv420p"
    source = "-f", "lavfi", "-i", "color=0x20C040:64x48:d=0.1,format=rgb24"
    ffmpeg(*source, "-vf", scale, "-colorspace", matrix, "-color_range", levels, tmp_path / "a.mp4")
    assert next(video_frames(tmp_path / "a.mp4")).image[9, 9].tolist() == pytest.approx(
        (64, 192, 32), abs=4
    )


@pytest.mark.parametrize("curve", ["arib-std-b67", "smpte2084"])
def test_a_phones_hdr_video_gets_its_colours_back(curve, tmp_path):
    # As in BT.2408, an ordinary picture's white becomes 203 nits.
    to_hlg = f"zscale=min=gbr:rin=pc:tin=bt709:pin=bt709:p=bt2020:t={curve}:m=bt2020nc:npl=203"
    source = "-f", "lavfi", "-i", "color=0xC08850:64x48:d=0.1,format=gbrp"
    tags = "-color_trc", curve, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"
    ffmpeg(*source, "-vf", f"{to_hlg}:r=tv,format=yuv420p10le", *tags, clip := tmp_path / "hlg.mov")
    assert next(video_frames(clip)).image[9, 9].tolist() == pytest.approx(
        (0x50, 0x88, 0xC0), abs=12
    )


@pytest.mark.parametrize("name", ["damaged.mp4", "damaged.ts", "damaged.mkv"])
def test_a_video_is_read_on_past_damage_with_a_warning(name, tmp_path, caplog, capfd):
    clip = encode(tmp_path / name, textured(100), gop_size=5)
    content = bytearray(clip.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 9000] = bytes(9000)
    clip.write_bytes(content)
    clocks_s = [frame.clock_s for frame in video_frames(clip)]
    assert 50 < len(clocks_s) < 100
    assert clocks_s[-1] == pytest.approx(9.9)
    assert name in caplog.text
    assert capfd.readouterr() == ("", "")


def test_time_comes_from_timestamps(tmp_path):
    times_s = [0, 0.04, 0.08, 1.5, 1.54, 60, 60.5]
    clip = encode(tmp_path / "uneven.mkv", [marked()] * 7, times_s=times_s)
    assert [frame.clock_s for frame in video_frames(clip)] == pytest.approx(times_s)
    assert [frame.index for frame in video_frames(clip, fps=1)] == [0, 3, 5]


def test_joined_recordings_keep_their_sizes_and_time_goes_on(tmp_path):
    shown = [marked(60), marked(120, 192, 128), marked(180, 48, 32)]
    parts = [encode(tmp_path / f"{n}.ts", [pixels] * 10) for n, pixels in enumerate(shown)]
    frames = copies(video_frames(joined(tmp_path / "all.ts", *parts)))
    assert [clock_s for clock_s, _ in frames] == pytest.approx(np.arange(30) / 10)
    assert all(near(pixels, shown[n // 10]) for n, (_, pixels) in enumerate(frames))


def test_a_file_as_a_camera_keeps_its_pace_and_a_pause_is_no_outage(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_nsvm.cameras.camera.STALL_S", 0.1)
    clip = encode(tmp_path / "slow.mkv", [marked()] * 3, times_s=[0, 0.01, 0.9])
    start_s = time.monotonic()
    assert all(isinstance(event, Frame) for event in Camera(str(clip)).frames())
    assert time.monotonic() - start_s > 0.85


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    clip = tmp_path / "old.avi"
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:d=0.2", "-metadata", "title=caf#", clip)
    clip.write_bytes(clip.read_bytes().replace(b"caf#", b"caf\xe9"))
    assert len(list(video_frames(clip))) == 5


def test_a_video_is_read_from_a_pipe(tmp_path):
    content = encode(tmp_path / "clip.ts", [marked()] * 5).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert len(list(Files([pipe], admit=lambda needs_bytes: None).frames())) == 5


def test_text_and_sound_are_no_videos(tmp_path):
    (tmp_path / "notes.txt").write_text("not a picture\n" * 500)
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", tmp_path / "tone.wav")
    for name in ("notes.txt", "tone.wav"):
        with pytest.raises(EdgeNsvmError, match=f"{name}: holds no video"):
            next(video_frames(tmp_path / name))


@pytest.mark.parametrize("name", ["long.mp4", "long.ts", "long.mkv", "long.h264"])
def test_samples_are_spread_evenly_and_most_frames_are_not_decoded(name, tmp_path, monkeypatch):
    pictures = (marked(n // 4, 32, 32) for n in range(1000))
    clip = encode(tmp_path / name, pictures, options={"qp": "5"}, gop_size=20)
    decoded, frames = [], Decoder.frames
    monkeypatch.setattr(Decoder, "frames", lambda *given: decoded.append(1) or frames(*given))
    samples = list(sample_video(clip, 10))
    assert [frame.index for frame in samples] == pytest.approx(range(0, 1000, 100), abs=21)
    levels = [int(frame.image[-1, -1, 1]) for frame in samples]
    assert levels == pytest.approx([frame.index / 4 for frame in samples], abs=4)
    assert len(decoded) < 200 or name == "long.h264"


@pytest.mark.parametrize(("count", "indices"), [(3, [0, 2, 4]), (50, [0, 1, 2, 3, 4, 5])])
def test_a_short_video_gives_each_frame_once_at_most(count, indices, tmp_path, caplog):
    clip = encode(tmp_path / "short.mp4", [marked()] * 6)
    assert [frame.index for frame in sample_video(clip, count)] == indices
    assert not caplog.text


@pytest.mark.parametrize("count", [4, 500])
def test_sampling_names_a_video_that_was_cut_short(count, tmp_path, caplog):
    whole, cut = tmp_path / "whole.mp4", tmp_path / "cut.mp4"
    ffmpeg(
        "-f", "lavfi", "-i", "testsrc=d=20:s=160x120:r=10", "-g", 5, "-movflags", "faststart", whole
    )
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size // 3])
    assert len(list(sample_video(whole, count))) == min(count, 200)
    assert not caplog.text
    assert 0 < len(list(sample_video(cut, count))) < min(count, 200)
    assert "cut.mp4: ended before its stated 20 s" in caplog.text


def test_photos_do_not_load_pyav(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg_of(marked()))
    script = (
        "import sys, pathlib; from edge_nsvm.cameras import Files\n"
        "assert len(list(Files([pathlib.Path(sys.argv[1])]).frames())) == 1\n"
        "assert 'av' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.jpg"], check=True)


def test_a_cut_file_that_states_only_its_duration_is_named(tmp_path, caplog):
    clip = encode(tmp_path / "a.mkv", textured(60), gop_size=5)
    assert len(list(video_frames(clip))) == 60 and not caplog.text
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert len(list(video_frames(clip))) < 40
    assert "of about 6 s" in caplog.text
