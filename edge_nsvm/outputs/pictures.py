"""A folder of JPEGs that stays under a cap on disk use."""

import math
import re
import tempfile
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from edge_nsvm.cameras import to_bgr
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.outputs.courier import Courier
from edge_nsvm.outputs.record import Record
from edge_nsvm.pictures.frames import Image, Pixels
from edge_nsvm.pictures.zones import steadied, straighten
from edge_nsvm.zones.zone import Zone, file_name

_BLOCK_BYTES = 4096


def shrunk(pixels: Pixels, most_pixels: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = math.sqrt(most_pixels / (height * width))
    if scale >= 1:
        return pixels
    import cv2  # MQTT imports this module, and without snapshots does without OpenCV.

    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype("uint8", copy=False)


def seen(image: Image, where: Record | Zone | None, most_pixels: int) -> Pixels:
    """The zone's straightened picture, or the whole frame, in BGR and before any model's view.

    Where a model's crop follows a moved camera, the frame is moved back, so that it can be taught.
    """
    corners = where.corners if where else None
    pixels = shrunk(to_bgr(straighten(image, corners) if corners else image), most_pixels)
    return steadied(pixels, where.pose if isinstance(where, Record) else None)


def jpeg(pixels: Pixels, quality: int = 95) -> bytes:
    import cv2

    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError as error:
        raise EdgeNsvmError(f"{folder}: is a file, where a folder for pictures goes") from error
    except OSError as error:
        raise EdgeNsvmError(f"{folder}: cannot save pictures there: {error.strerror}") from error


def saved_pictures(folder: Path, kind: str) -> list[Path]:
    """What a `PictureLog` of this kind has saved, oldest first."""
    own = re.compile(
        rf"{kind}-[0-9]{{8}}T[0-9]{{6}}\.[0-9]{{6}}Z(\.(zone|line|number|alert)-.+)?\.jpg"
    )
    return sorted(path for path in folder.glob(f"{kind}-*.jpg") if own.fullmatch(path.name))


class PictureLog:
    """Saves `KIND-TIME[.zone-NAME].jpg`, and makes room by deleting the oldest such files alone.

    If `live`, a thread does the writing, and a disk that is slow or full loses pictures.
    """

    def __init__(self, folder: Path, kind: str, cap_bytes: int, *, live: bool) -> None:
        make_folder(folder)
        self._folder, self._kind, self._cap_bytes = folder, kind, cap_bytes
        self._courier = Courier(f"Saving to {folder}", self._store) if live else None
        self._files: deque[tuple[str, int]] = deque()
        self._used_bytes = 0
        self._listed_ns = -1

    def save(self, content: bytes, record: Record) -> None:
        stem = f"{self._kind}-{datetime.fromtimestamp(record.time_s, UTC):%Y%m%dT%H%M%S.%f}Z"
        if record.subject:
            stem += f".{record.subject[0].name}-{file_name(record.subject[1])}"
        picture = f"{stem}.jpg", content
        if self._courier:
            self._courier.send(picture, record.subject)
        else:
            self._store(picture)

    def close(self) -> None:
        if self._courier:
            self._courier.close()

    def _store(self, picture: tuple[str, bytes]) -> None:
        name, content = picture
        size = _on_disk(len(content))
        if size > self._cap_bytes:
            raise EdgeNsvmError("one picture is larger than --disk-cap")
        self._folder.mkdir(parents=True, exist_ok=True)
        # People label and delete pictures meanwhile.
        if self._folder.stat().st_mtime_ns != self._listed_ns:
            self._list()
        while self._used_bytes + size > self._cap_bytes:
            oldest, oldest_size = self._files[0]
            (self._folder / oldest).unlink(missing_ok=True)
            self._files.popleft()
            self._used_bytes -= oldest_size
        write_atomically(self._folder / name, content)
        self._files.append((name, size))
        self._used_bytes += size
        self._listed_ns = self._folder.stat().st_mtime_ns

    def _list(self) -> None:
        self._files.clear()
        for path in saved_pictures(self._folder, self._kind):
            with suppress(FileNotFoundError):
                self._files.append((path.name, _on_disk(path.stat().st_size)))
        self._used_bytes = sum(size for _, size in self._files)


def _on_disk(size_bytes: int) -> int:
    return math.ceil(size_bytes / _BLOCK_BYTES) * _BLOCK_BYTES
