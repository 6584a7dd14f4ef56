"""Video files. PyAV is loaded when the first is opened."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edge_nsvm.cameras.admission import Admission
from edge_nsvm.cameras.device import Device, Request
from edge_nsvm.cameras.pacing import Playback
from edge_nsvm.cameras.sizes import LeastArea
from edge_nsvm.cameras.source import Frame
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Image, Pixels

if TYPE_CHECKING:
    from edge_nsvm.cameras.decoder import Decoder

_log = logging.getLogger(__name__)

_NEAR_S = 2.0
"""Decoding on for this long is about as quick as seeking."""


def video_frames(
    path: str | Path,
    *,
    fps: float | None = None,
    admission: Admission | None = None,
    least_area: LeastArea | None = None,
) -> Generator[Frame, None, None]:
    """A file's frames, upright and in BGR, each with its number and its time in the file.

    `fps` thins them by that time. The next frame overwrites `image`, so copy it to keep it. Damage
    is passed over with a warning, and a file with no frame at all raises `EdgeNsvmError`.
    With `least_area`, frames are not converted to BGR.
    """
    name, buffer = str(path), None
    request = Request(0, fps, admission or Admission(), least_area)
    with _named(path), _opened(path, request) as video:
        for _ in _play(video, name):
            image, buffer = video.image(buffer)
            clock_s = video.clock_s
            yield Frame(image, name, video.count - 1, clock_s, video.key_frame_count, clock_s)


def sample_video(path: str | Path, count: int) -> Generator[Frame, None, None]:
    """Up to `count` frames, spread evenly over a file, each in an array of its own.

    The time taken depends on `count` and not on the file's length: where the frames are far apart
    they are key frames, found by seeking. `index` is worked out from the time.
    """
    name, given = str(path), -1
    with _named(path), _opened(path) as video:
        for _ in _spread(video, path, count):
            given = max(given + 1, round(video.clock_s / video.period_s))
            yield Frame(video.to_bgr(), name, given, video.clock_s)
        if given < 0 < count:
            raise EdgeNsvmError("holds no frame that can be decoded")


def is_video(path: Path) -> bool:
    """Whether FFmpeg finds a video in the file, whatever its name. A photo is none."""
    with suppress(EdgeNsvmError), _opened(path) as video:
        packets = (packet for packet in video.packets() if packet.size)
        return len(list(itertools.islice(packets, 2))) == 2
    return False


def reading_bytes(path: Path) -> int:
    """The most that `video_frames` takes, as far as can be told without decoding all."""
    admission = Admission()
    if path.is_file():  # What is read from a pipe is gone.
        with suppress(EdgeNsvmError), _opened(path, Request(0, None, admission)) as video:
            # Frames change size where recordings were joined, and always at a key frame.
            for _ in video.key_frames() if video.is_joinable else ():
                pass
    return admission.needs_bytes


class DecodedDevice(Device):
    """A device whose `grab` leaves its frame in a decoder, and waits on `_interrupted`."""

    _video: "Decoder"
    thins = True

    def __init__(self) -> None:
        self._interrupted = threading.Event()

    def retrieve(self, buffer: Pixels | None) -> tuple[Image, Pixels | None]:
        self.key_frames = None if self._video.is_still else self._video.key_frame_count
        return self._video.image(buffer)

    def interrupt(self) -> None:
        self._interrupted.set()


class PlayedFile(DecodedDevice):
    """A file at its own pace, as a stand-in for a camera."""

    def __init__(self, path: Path, request: Request) -> None:
        self._video = _open(path, request, held_frames=3)
        self._frames = _play(self._video, str(path))
        super().__init__()
        self._playback = Playback()

    def grab(self) -> None:
        frame = next(self._frames, None)
        self._interrupted.wait(self._playback.wait_s(self._video.clock_s, time.monotonic()))
        if frame is None:
            raise EOFError

    def close(self) -> None:
        self._frames.close()
        self._video.close()


def _decoded(video: "Decoder") -> Iterator[object]:
    return itertools.chain.from_iterable(map(video.frames, video.packets()))


def _falls_short(video: "Decoder", reached_s: float, duration_s: float) -> bool:
    """A file that declares no frames may give the length of its sound, so it gets more slack."""
    slack_s = 0 if video.declared_frames else 1
    return reached_s + video.period_s < 0.9 * duration_s - slack_s


def _play(video: "Decoder", name: str) -> Generator[object, None, None]:
    yield from filter(lambda _: video.is_wanted(), _decoded(video))
    if not (count := video.count):
        raise EdgeNsvmError("holds no frame that can be decoded")
    # Some containers only estimate their length, and others count frames that are not shown.
    if count < 0.9 * video.declared_frames:
        _log.warning("%s: ended after %d of about %d frames", name, count, video.declared_frames)
    elif not video.declared_frames and _falls_short(video, video.clock_s, video.duration_s):
        _log.warning("%s: ended after %.0f of about %.0f s", name, video.clock_s, video.duration_s)
    elif video.faults:
        _log.warning("%s: is damaged, so some frames are missing or patched up", name)


def _spread(video: "Decoder", path: str | Path, count: int) -> Iterator[None]:
    """Brings `video` to each of the frames to take."""
    duration_s = video.duration_s
    if not (seekable := duration_s > 0 and not video.is_still):
        with _opened(path) as counted:
            duration_s = video.period_s * sum(1 for packet in counted.packets() if packet.size)
    step_s = duration_s / max(count, 1)
    frames, taken_s = _decoded(video), -1.0

    def advance(due_s: float) -> bool:
        if next(frames, None) is not None:
            return True
        if taken_s >= 0 and _falls_short(video, max(due_s, video.clock_s), duration_s):
            _log.warning("%s: ended before its stated %.0f s", path, duration_s)
        return False

    for due_s in (n * step_s - 1e-6 for n in range(count)):
        if seekable and taken_s >= 0 and due_s - taken_s > _NEAR_S:
            video.seek(due_s)
            frames = _decoded(video)
            if not advance(due_s):
                return
            # The key frame will do if it is nearer to this point than to the last.
            due_s -= step_s / 2
        while taken_s < 0 or video.clock_s < due_s or video.clock_s <= taken_s:
            if not advance(due_s):
                return
            if taken_s < 0:
                break
        taken_s = video.clock_s
        yield


def _open(path: str | Path, request: Request | None = None, held_frames: int = 1) -> "Decoder":
    from edge_nsvm.cameras.decoder import Decoder, open_container

    request = request or Request(0, None, Admission())
    with _plain_errors():
        # FFmpeg would read `12:30.mp4` as a protocol.
        container = open_container(f"file:{os.fspath(path)}", request.admission)
        return Decoder(container, request, held_frames)


@contextmanager
def _opened(path: str | Path, request: Request | None = None) -> Iterator["Decoder"]:
    with closing(_open(path, request)) as video, _plain_errors():
        yield video


@contextmanager
def _plain_errors() -> Iterator[None]:
    from av import FFmpegError

    try:
        yield
    except FFmpegError as error:
        cause = f"cannot read: {error.strerror}" if isinstance(error, OSError) else ""
        raise EdgeNsvmError(cause or "not a photo or a video that can be decoded") from error


@contextmanager
def _named(path: str | Path) -> Iterator[None]:
    try:
        yield
    except EdgeNsvmError as error:
        raise type(error)(f"{path}: {error}") from error
