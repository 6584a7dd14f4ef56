"""What `Camera` asks of each kind of camera."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes

STALL_S = 5.0
"""A device that gives nothing for this long has stalled."""
SETTLING_FRAMES = 20
"""Automatic exposure and white balance need this many frames after a sensor starts."""


class Device(Protocol):
    """An open camera, used by one thread. Faults raise `EdgeNsvmError` with the bare cause."""

    settling_frames: int

    @property
    def needs_bytes(self) -> int:
        """What reading will take on top of opening, with the frames that `Camera` holds."""

    def grab(self) -> None:
        """Wait for the next frame, for about `STALL_S` at most. A file's end raises `EOFError`."""

    def retrieve(self, buffer: Pixels | None) -> tuple[Image, Pixels]:
        """The grabbed frame and the buffer that holds it, which is `buffer` if that fits."""

    def interrupt(self) -> None:
        """Called from another thread, to cut a `grab` short where the device allows it."""
        return

    def close(self) -> None: ...


@dataclass(frozen=True)
class Address:
    """A camera that has been found but not opened."""

    name: str
    """Safe to show."""
    open: Callable[[int], Device]
    """Takes the least number of pixels wanted."""


def yuv420_planes(buffer: Pixels, width: int, height: int, stride: int) -> YuvPlanes:
    """Views of a flat Y, U, V buffer whose rows are padded to `stride`, and half that."""
    luma = buffer[: height * stride].reshape(height, stride)
    chroma = buffer[height * stride : height * stride * 3 // 2].reshape(2, height // 2, stride // 2)
    return YuvPlanes(luma[:, :width], chroma[0, :, : width // 2], chroma[1, :, : width // 2])
