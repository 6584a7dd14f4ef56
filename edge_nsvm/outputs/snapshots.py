"""The picture of each change of state."""

from pathlib import Path

from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.pictures import PictureLog, jpeg, seen
from edge_nsvm.pictures.frames import Image

_MOST_PIXELS = 1280 * 720


def snapshot(image: Image, record: Record) -> bytes:
    """A JPEG of the record's zone, or of the whole frame."""
    return jpeg(seen(image, record, _MOST_PIXELS))


class Snapshots(Output):
    """Saves `snapshot-TIME.jpg`, where the time is the state's `since`."""

    def __init__(self, folder: Path, cap_bytes: int, *, live: bool) -> None:
        self._pictures = PictureLog(folder, "snapshot", cap_bytes, live=live)

    def write(self, image: Image, record: Record) -> None:
        if record.changed and not record.muted:
            self._pictures.save(snapshot(image, record), record)

    def close(self) -> None:
        self._pictures.close()
