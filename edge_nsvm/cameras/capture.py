"""Video files, network streams and USB cameras, all through OpenCV."""

import os
import time
from pathlib import Path
from typing import cast

import cv2

from edge_nsvm.cameras.device import SETTLING_FRAMES, STALL_S, Device
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import camera_bytes, video_bytes
from edge_nsvm.pictures.frames import Pixels

# Webcams crop their sensor to fit a shape, so only sizes of one shape are ever asked for.
_USB_SIZES = ((320, 240), (640, 480), (1280, 960))
_USB_COMMON_SIZE = (640, 480)
_ASSUMED_FPS = 25.0


def _open(address: str, backend: int, *parameters: int) -> cv2.VideoCapture:
    # FFmpeg and OpenCV quote the URL, password and all, in their own messages.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    # Each decoder thread holds frames of its own, and delays every frame by one.
    if backend == cv2.CAP_FFMPEG and hasattr(cv2, "CAP_PROP_N_THREADS"):
        parameters += (cv2.CAP_PROP_N_THREADS, 1)
    return cv2.VideoCapture(address, backend, parameters)


class _Capture(Device):
    settling_frames = 0
    _held_frames = 3

    def __init__(self, capture: cv2.VideoCapture, failure: str) -> None:
        if not capture.isOpened():
            raise EdgeNsvmError(failure)
        self._capture = capture

    @property
    def size(self) -> tuple[int, int]:
        get = self._capture.get
        return int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT))

    @property
    def needs_bytes(self) -> int:
        # Opening has already paged in the decoder's code, the part that no size changes.
        return video_bytes(*self.size, frames=self._held_frames) - video_bytes(0, 0)

    def grab(self) -> None:
        if not self._capture.grab():
            raise EdgeNsvmError("gives no frames")

    def retrieve(self, buffer: Pixels | None) -> tuple[Pixels, Pixels]:
        decoded, pixels = self._capture.retrieve(buffer)
        if not decoded:
            raise EdgeNsvmError("gave a frame that cannot be decoded")
        # OpenCV 4.11 hands over a BGR24 camera's frame as one long row.
        frame = pixels.reshape(*self.size[::-1], -1) if len(pixels) == 1 else pixels
        return cast(Pixels, frame), cast(Pixels, pixels)

    def close(self) -> None:
        self._capture.release()


class VideoFile(_Capture):
    """Every frame of a file, as fast as it is asked for."""

    _held_frames = 1

    def __init__(self, path: Path) -> None:
        try:
            # By descriptor: FFmpeg would read `12:30.mp4` as a protocol and `%d` as a pattern.
            with path.open("rb") as file:
                capture = _open(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
        except OSError as error:
            raise EdgeNsvmError(f"cannot read: {error.strerror}") from error
        super().__init__(capture, "not a video that can be decoded")
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.period_s = 1 / (fps if 0 < fps < 10_000 else _ASSUMED_FPS)
        self.declared_frames = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.grabbed = 0

    def grab(self) -> None:
        if self._capture.grab():
            self.grabbed += 1
        else:
            raise EOFError if self.grabbed else EdgeNsvmError("holds no frame that can be decoded")


class PlayedFile(VideoFile):
    """A file at its own rate, as a stand-in for a camera."""

    _held_frames = 3
    _start_s = 0.0

    def grab(self) -> None:
        if not self.grabbed:
            self._start_s = time.monotonic()
        due_s = self._start_s + self.grabbed * self.period_s
        super().grab()
        time.sleep(max(0.0, due_s - time.monotonic()))


class Stream(_Capture):
    """RTSP, HTTP or whatever else FFmpeg opens. The URL decides the size."""

    def __init__(self, url: str) -> None:
        limit_ms = round(STALL_S * 1000)
        limits = (
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            limit_ms,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            limit_ms,
        )
        super().__init__(
            _open(url, cv2.CAP_FFMPEG, *limits),
            "cannot open the stream: check the address, the user name and the password",
        )

    def grab(self) -> None:
        start_s = time.monotonic()
        super().grab()
        # After a time-out the decoder gives up the old frames that it still holds.
        if time.monotonic() - start_s >= STALL_S:
            raise EdgeNsvmError(f"gave no frame for {STALL_S:g} s")


class UsbCamera(_Capture):
    settling_frames = SETTLING_FRAMES

    def __init__(self, path: Path, area: int) -> None:
        if not path.exists():
            raise EdgeNsvmError("no such camera: is it plugged in?")
        if not os.access(path, os.R_OK | os.W_OK):
            raise EdgeNsvmError("no permission: run `sudo adduser $USER video` and log in again")
        super().__init__(
            _open(str(path), cv2.CAP_V4L2), "not a camera, or in use by another program"
        )
        shape = self._ask_for(_USB_COMMON_SIZE)
        wanted = next((size for size in _USB_SIZES if size[0] * size[1] >= area), _USB_SIZES[-1])
        if abs(self._ask_for(wanted) - shape) > 0.01:
            self._ask_for(_USB_COMMON_SIZE)

    @property
    def needs_bytes(self) -> int:
        return camera_bytes(*self.size)

    def _ask_for(self, size: tuple[int, int]) -> float:
        """The driver answers with the nearest size that it has. Returns that size's shape."""
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        width, height = self.size
        return width / max(height, 1)
