"""What the live loop asks of a source of frames."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Protocol

from edge_nsvm.pictures.frames import Image


@dataclass(frozen=True)
class Frame:
    image: Image
    """Valid until the next frame is asked for: its buffer is then reused."""
    source: str
    """The file or camera, without any password."""
    index: int
    """Counts from 0 within the source. Frames that a camera skipped are not counted."""
    clock_s: float
    """`time.monotonic()` when a camera's frame arrived, or the position in a video file."""
    key_frames: int | None = None
    """How many have come so far, in a video whose other frames may repeat earlier pixels."""
    position_s: float | None = None
    """Its time in a video file that is read as an input."""
    still: bool = False
    """It is a photo, which has no time."""


@dataclass(frozen=True)
class Outage:
    """A camera has stopped giving frames. It is over when the next frame comes."""

    reason: str


class Source(Protocol):
    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        """Yield until the source ends, or until soon after `stopped()` turns true."""
