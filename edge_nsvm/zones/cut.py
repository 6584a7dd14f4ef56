"""Each zone's picture, as the classifier sees it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.cameras import Files, to_bgr
from edge_nsvm.cameras.names import FrameNames
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.pictures.frames import Image, Pixels
from edge_nsvm.pictures.zones import straighten
from edge_nsvm.zones.zone import Zone


@dataclass(frozen=True)
class Cut:
    frames: int
    skipped_files: int
    """Inputs that could not be read. The log names them."""


def zone_pictures(image: Image, zones: Sequence[Zone]) -> Iterator[tuple[Zone, Pixels]]:
    """Each zone with its straightened picture, in BGR. A model's own view applies to that."""
    for zone in zones:
        yield zone, to_bgr(straighten(image, zone.corners))


def cut(
    inputs: Sequence[str | os.PathLike[str]],
    zones: Sequence[Zone],
    folder: str | os.PathLike[str],
    *,
    fps: float | None = None,
) -> Cut:
    """Write `folder/ZONE/STEM[-FRAME].png` for photos, folders of photos and videos.

    `fps` thins videos to that many frames per second of their own time.
    """
    import cv2  # A run that saves no picture does without it.

    files = Files([Path(each) for each in inputs], fps=fps)
    names, count = FrameNames("picture", "_{}", "-{}"), 0
    for frame in files.frames():
        name = f"{names.name(frame.source, frame.index)}.png"
        for zone, pixels in zone_pictures(frame.image, zones):
            own = Path(folder, zone.file_name)
            try:
                own.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise EdgeNsvmError(f"{own}: cannot make this folder: {error.strerror}") from error
            write_atomically(own / name, cv2.imencode(".png", pixels)[1].tobytes())
        count += 1
    return Cut(count, files.skipped)
