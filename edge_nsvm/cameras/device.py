"""What `Camera` asks of each kind of camera."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from edge_nsvm.cameras.admission import Admission
from edge_nsvm.cameras.sizes import LeastArea
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes

STALL_S = 5.0
"""A device that gives nothing for this long has stalled."""
SETTLING_FRAMES = 20
"""Automatic exposure and white balance need this many frames after a sensor starts."""


class Asleep(EdgeNsvmError):
    """The camera is silent or out of reach, as one is that has not woken yet."""


@dataclass(frozen=True)
class Request:
    """What a camera is opened for."""

    area: int
    """The least number of pixels wanted."""
    fps: float | None
    admission: Admission
    """To be asked for the memory that reading takes, with the three frames that `Camera` holds."""
    least_area: LeastArea | None = None


class Device(Protocol):
    """An open camera, used by one thread. Faults raise `EdgeNsvmError` with the bare cause."""

    settling_frames: int = 0
    thins: bool = False
    """It gives only the frames that the request's `fps` asks for."""
    key_frames: int | None = None
    """As `Frame` has them, up to the frame last retrieved."""

    def grab(self) -> None:
        """Wait for the next frame, or raise once it is overdue. A file's end raises `EOFError`."""

    def retrieve(self, buffer: Pixels | None) -> tuple[Image, Pixels | None] | None:
        """The grabbed frame and its buffer, which is `buffer` if that fits. None if damaged."""

    def interrupt(self) -> None:
        """Called from another thread, to cut a `grab` short where the device allows it."""
        return

    def close(self) -> None: ...


@dataclass(frozen=True)
class Address:
    """A camera that has been found but not opened."""

    name: str
    """Safe to show."""
    open: Callable[[Request], Device]
    local: bool = True
    """A local camera has a driver that can hang. Files and streams keep their own deadlines."""


def yuv420_planes(buffer: Pixels, width: int, height: int, stride: int) -> YuvPlanes:
    """Views of a flat Y, U, V buffer whose rows are padded to `stride`, and half that."""
    luma = buffer[: height * stride].reshape(height, stride)
    chroma = buffer[height * stride : height * stride * 3 // 2].reshape(2, height // 2, stride // 2)
    return YuvPlanes(luma[:, :width], chroma[0, :, : width // 2], chroma[1, :, : width // 2])
