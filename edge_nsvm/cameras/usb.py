"""USB cameras, through OpenCV's V4L2 back end."""

import math
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import cv2

from edge_nsvm.cameras.device import SETTLING_FRAMES, STALL_S, Asleep, Device, Request
from edge_nsvm.cameras.sizes import halvings
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import camera_bytes
from edge_nsvm.pictures.frames import Pixels

# Webcams crop their sensor to fit a shape, so only sizes of one shape are ever asked for.
_SIZES = ((320, 240), (640, 480), (1280, 960))
_COMMON_SIZE = (640, 480)
_READ_HALVED = (
    *(cv2.IMREAD_COLOR, cv2.IMREAD_REDUCED_COLOR_2),
    *(cv2.IMREAD_REDUCED_COLOR_4, cv2.IMREAD_REDUCED_COLOR_8),
)
_MOST_DAMAGED = 5
"""In a row. A few are normal on a busy bus, and are left out."""


class UsbCamera(Device):
    settling_frames = SETTLING_FRAMES
    _damaged = 0

    def __init__(self, path: Path, request: Request) -> None:
        if not path.exists():
            raise EdgeNsvmError("no such camera: is it plugged in?")
        if not os.access(path, os.R_OK | os.W_OK):
            raise EdgeNsvmError("no permission: run `sudo adduser $USER video` and log in again")
        # OpenCV reads this once, at its first wait for a frame. Its default is 10 s.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", f"{STALL_S:.0f}")
        self._capture = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise EdgeNsvmError("not a camera, or in use by another program")
        with ExitStack() as unless_admitted:
            unless_admitted.callback(self.close)
            shape = self._ask_for(_COMMON_SIZE)
            wanted = next((s for s in _SIZES if s[0] * s[1] >= request.area), _SIZES[-1])
            if abs(self._ask_for(wanted) - shape) > 0.01:
                self._ask_for(_COMMON_SIZE)
            request.admission.ask(*self._size, camera_bytes(*self._size))
            unless_admitted.pop_all()
        is_jpeg = self._capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG")
        # OpenCV would decode it at full size. Without conversion, it hands over the JPEG itself.
        is_raw = request.least_area and is_jpeg and self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        self._least_area = request.least_area if is_raw else None

    def grab(self) -> None:
        if not self._capture.grab():
            raise Asleep("gives no frames")

    def retrieve(self, buffer: Pixels | None) -> tuple[Pixels, Pixels] | None:
        decoded, pixels = self._capture.retrieve(buffer)
        frame: Any = pixels
        if decoded and self._least_area:
            times = halvings(math.prod(self._size), self._least_area())
            frame = cv2.imdecode(pixels, _READ_HALVED[times]) if pixels.size else None
            decoded = frame is not None
        self._damaged = 0 if decoded else self._damaged + 1
        if self._damaged > _MOST_DAMAGED:
            raise EdgeNsvmError("gives frames that cannot be decoded")
        if not decoded:
            return None
        # OpenCV 4.11 hands over a BGR24 camera's frame as one long row.
        frame = frame.reshape(*self._size[::-1], -1) if len(frame) == 1 else frame
        return cast(Pixels, frame), cast(Pixels, pixels)

    def close(self) -> None:
        self._capture.release()

    @property
    def _size(self) -> tuple[int, int]:
        get = self._capture.get
        return int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT))

    def _ask_for(self, size: tuple[int, int]) -> float:
        """The driver answers with the nearest size that it has. Returns that size's shape."""
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        width, height = self._size
        return width / max(height, 1)
