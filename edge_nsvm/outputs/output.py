"""What the loop asks of an output."""

from collections.abc import Sequence
from typing import Protocol

from edge_nsvm.outputs.record import Record
from edge_nsvm.pictures.frames import Image


class Output(Protocol):
    """Subclass it and override what you need. All methods run on the loop's thread."""

    def write(self, image: Image, record: Record) -> None:
        """Called for every frame, so it must not wait. `image` is valid only during the call.

        With zones it is called for each of them in turn, always with the whole frame.
        """
        return

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        """Override this instead of `write` to get all of a frame's records in one call."""
        for record in records:
            self.write(image, record)

    def outage(self, reason: str) -> None:
        """The camera has failed. The next `write` means that it is back."""
        return

    def interrupt(self) -> None:
        """`run` was told to stop. A signal handler calls this, so it must take no lock."""
        return

    def close(self) -> None:
        """Called by whoever opened the output; the loop does not."""
        return
