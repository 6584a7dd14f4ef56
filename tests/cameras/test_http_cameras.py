"""HTTP cameras that frame or pace their pictures in their own way."""

import itertools
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edge_nsvm.cameras import Camera, Frame, Outage, stream
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB
from tests.cameras.clips import encode, marked, textured
from tests.live.fakes import jpeg_of

MULTIPART = "multipart/x-mixed-replace;boundary=frame"
JPEG = jpeg_of(next(textured(1)))
CUT = JPEG[: len(JPEG) // 2]


@contextmanager
def serving(content_type, answer, path="video"):
    """`answer()` gives a request's whole body, or its pieces."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = answer()
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            if isinstance(body, bytes):
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(ConnectionError):
                for piece in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{path}"
        finally:
            server.shutdown()


def parts(jpegs, layout=b"--frame\r\nTYPE\r\nLENGTH\r\n\r\nJPEG\r\n", gap_s=0.01, length=None):
    for jpeg in jpegs:
        text = layout.replace(b"LENGTH", b"Content-Length: %d" % (length or len(jpeg)))
        yield text.replace(b"TYPE", b"Content-Type: image/jpeg").replace(b"JPEG", jpeg)
        time.sleep(gap_s)


def assert_whole_frames(camera, count):
    whole = next(textured(1)).astype(int)
    with closing(camera.frames()) as events:
        for event in itertools.islice(events, count):
            assert isinstance(event, Frame)
            assert abs(event.image[-16:].mean(2) - whole[-16:].mean(2)).mean() < 12
    assert event.index == count - 1


@pytest.mark.parametrize(
    "layout",
    [
        b"TYPE\r\nLENGTH\r\n\r\nJPEG\r\n--frame\r\n",
        b"--frame\r\nTYPE\r\n\r\nJPEG\r\n",
        b"--other\nTYPE\nLENGTH\n\nJPEG\n",
        b"frame\r\nTYPE\r\nLENGTH\r\n\r\nJPEG",
        b"--frame\r\nLENGTH\r\n\r\nJPEG\r\n",
        b"JPEG",
    ],
    ids=["no first boundary", "no length", "wrong boundary", "no dashes", "no type", "bare"],
)
def test_mjpeg_is_read_however_it_is_framed(layout):
    with serving(MULTIPART, lambda: parts(itertools.repeat(JPEG), layout)) as url:
        assert_whole_frames(Camera(url), 5)


@pytest.mark.parametrize("length", [None, len(JPEG)], ids=["true length", "promised length"])
def test_a_cut_jpeg_is_left_out_and_is_no_outage(length):
    jpegs = [JPEG, JPEG, JPEG, CUT]
    with serving(MULTIPART, lambda: parts(itertools.cycle(jpegs), length=length)) as url:
        assert_whole_frames(Camera(url), 20)


@pytest.mark.parametrize("path", ["snapshot.jpg", "cgi-bin/capture?channel=1"])
def test_a_snapshot_is_polled_and_a_cut_one_is_left_out(path, monkeypatch):
    monkeypatch.setattr(stream, "_SNAPSHOT_S", 0.01)
    jpegs = itertools.cycle([JPEG, JPEG, CUT])
    with serving("image/jpeg", jpegs.__next__, path) as url:
        assert_whole_frames(Camera(url), 8)


def test_snapshots_are_asked_for_no_faster_than_fps():
    asked_s = []
    with serving("image/jpeg", lambda: asked_s.append(time.monotonic()) or JPEG) as url:
        assert_whole_frames(Camera(url, fps=2), 3)
    assert asked_s[2] - asked_s[0] >= 1


@pytest.mark.parametrize("boundary", [b"--frame\r\n", b""])
def test_a_slow_camera_is_given_time_and_is_no_outage(boundary, monkeypatch):
    layout = boundary + b"TYPE\r\nLENGTH\r\n\r\nJPEG\r\n"
    monkeypatch.setattr(stream, "STALL_S", 0.2)
    with serving(MULTIPART, lambda: parts(itertools.repeat(JPEG), layout, gap_s=0.3)) as url:
        assert_whole_frames(Camera(url), 5)


def test_a_video_file_at_a_url_plays_at_its_own_pace_and_ends(tmp_path):
    content = encode(tmp_path / "clip.mkv", [marked()] * 10).read_bytes()
    with serving("video/x-matroska", lambda: content) as url:
        start_s = time.monotonic()
        assert all(isinstance(event, Frame) for event in Camera(url).frames())
        assert time.monotonic() - start_s > 0.85


def test_frames_built_on_damage_are_left_out(tmp_path):
    shown = [pixels[..., [0, 0, 0]] for pixels in textured(30, 64, 48)]
    clip = encode(tmp_path / "a.ts", shown, options={"bf": "0", "qp": "10"}, gop_size=10)
    content = clip.read_bytes()
    packets = [content[start : start + 188] for start in range(0, len(content), 188)]
    # From the second key frame, as those are where the bytes are.
    key = [n for n, packet in enumerate(packets) if b"\0\0\1\x67" in packet][1]
    del packets[key + 2 : key + 4]

    with serving("video/mp2t", lambda: parts(packets, b"JPEG", gap_s=0.003)) as url:
        frames = itertools.takewhile(lambda event: isinstance(event, Frame), Camera(url).frames())
        errors = [min(abs(f.image - each.astype(int)).mean() for each in shown) for f in frames]
    assert len(errors) > 1
    assert max(errors) < 4


def test_a_web_page_is_named_as_no_stream():
    with (
        serving("text/html", lambda: b"<html>Log in</html>") as url,
        pytest.raises(EdgeNsvmError, match="check the address"),
    ):
        next(Camera(url).frames())


@pytest.mark.parametrize("reconnects", [False, True])
def test_a_camera_that_grows_past_the_budget_ends_the_run_with_the_cause(reconnects):
    small, large = [JPEG] * 20, itertools.repeat(jpeg_of(marked(90, 1920, 1080)))
    visits = iter([small, large, large] if reconnects else [itertools.chain(small, large)])

    def admit(needs_bytes):
        if needs_bytes > 8 * MIB:
            raise EdgeNsvmError("the budget cannot be met")
        return 8 * MIB - needs_bytes

    cause = "frames have grown from 160×120 to 1920×1080, and the budget cannot be met"
    with (
        serving(MULTIPART, lambda: parts(next(visits))) as url,
        pytest.raises(EdgeNsvmError, match=cause),
    ):
        for event in Camera(url, admit=admit).frames():
            assert isinstance(event, Outage) or event.image.shape == (120, 160, 3)


def test_the_wait_for_a_slow_camera_is_announced_once(monkeypatch, caplog):
    def late():
        time.sleep(0.7)
        return parts(itertools.repeat(JPEG))

    monkeypatch.setattr("edge_nsvm.cameras.camera.FIRST_FRAME_S", 0.1)
    with serving(MULTIPART, late) as url:
        assert_whole_frames(Camera(url), 2)
    assert caplog.text.count("Still waiting") == 1
