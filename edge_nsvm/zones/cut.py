"""Each zone's picture, as the classifier sees it."""

import io
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from edge_nsvm.cameras import Files, Frame, to_bgr
from edge_nsvm.cameras.names import FrameNames
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.inference.view import Follower, Reference
from edge_nsvm.pictures.frames import Image, Pixels
from edge_nsvm.pictures.pillow import opened
from edge_nsvm.pictures.zones import straighten
from edge_nsvm.zones.reference import ReferenceFile, reference_path, write_reference
from edge_nsvm.zones.zone import Zone

_TAG = "edge-nsvm", "zone"
_FIRST_FRAMES, _FIRST_BYTES = 24, 64 << 20
"""The most that are held back, to make a reference from."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cut:
    frames: int
    skipped_files: int
    """Inputs that could not be read. The log names them."""
    pictures: int


def zone_pictures(
    image: Image, zones: Sequence[Zone], pose: ViewPose | None = None
) -> Iterator[tuple[Zone, Pixels]]:
    """Each zone with its straightened picture, in BGR. A model's own view applies to that.

    A zone that `pose` takes out of the frame is left out.
    """
    for zone in zones:
        if corners := pose.corners(zone.corners) if pose else zone.corners:
            yield zone, to_bgr(straighten(image, corners))


def encode_zone_picture(pixels: Pixels) -> bytes:
    """As a PNG file, with a tag by which training knows it from a whole frame."""
    from PIL import Image, PngImagePlugin

    content, tags = io.BytesIO(), PngImagePlugin.PngInfo()
    tags.add_text(*_TAG)
    Image.fromarray(pixels[..., ::-1]).save(content, "PNG", pnginfo=tags, compress_level=1)
    return content.getvalue()


def is_zone_picture(path: Path) -> bool:
    """By that tag, or by the name under which `run` saves a zone's snapshot."""
    with opened(path) as image:
        return _TAG in image.info.items() or "Z.zone-" in path.name


def cut(
    inputs: Sequence[str | os.PathLike[str]],
    zones: Sequence[Zone],
    folder: str | os.PathLike[str],
    *,
    fps: float | None = None,
    zones_path: str | os.PathLike[str] | None = None,
) -> Cut:
    """Write `folder/ZONE/STEM[-FRAME].png` for photos, folders of photos and videos.

    `fps` thins videos to that many frames per second of their own time. With `zones_path`, the
    zones follow the reference beside that file, which the first frames give if there is none.
    """
    files = Files([Path(each) for each in inputs], fps=fps)
    names, count, pictures = FrameNames("picture", "_{}", "-{}"), 0, 0
    reference, frames = _with_reference(files.frames(), zones, zones_path)
    follower, lost = Follower(reference), Counter[str]()
    for frame in frames:
        clock_s = frame.clock_s if frame.index else None
        if reference is not None and not follower.see(frame.image, clock_s, False).shows_scene:
            lost[frame.source] += 1
            continue
        name = f"{names.name(frame.source, frame.index)}.png"
        for zone, pixels in zone_pictures(frame.image, zones, follower.pose):
            own = Path(folder, zone.file_name)
            try:
                own.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise EdgeNsvmError(f"{own}: cannot make this folder: {error.strerror}") from error
            write_atomically(own / name, encode_zone_picture(pixels))
            pictures += 1
        count += 1
    if lost and zones_path:
        cause = (
            f"{next(iter(lost))} does not show the scene of {reference_path(zones_path)}. "
            "If the zones are for another scene, delete that file"
        )
        if not count:
            raise EdgeNsvmError(cause)
        _log.warning("Left out %d of the frames: %s.", lost.total(), cause)
    return Cut(count, files.skipped, pictures)


def _with_reference(
    frames: Iterator[Frame], zones: Sequence[Zone], zones_path: str | os.PathLike[str] | None
) -> tuple[Reference | None, Iterator[Frame]]:
    if zones_path is None:
        return None, frames
    if kept := ReferenceFile.beside(zones_path).read(zones):
        return kept.reference, frames
    first: list[Frame] = []
    for frame in frames:
        first.append(replace(frame, image=(pixels := to_bgr(frame.image).copy())))
        if len(first) == _FIRST_FRAMES or len(first) * pixels.nbytes >= _FIRST_BYTES:
            break
    reference = write_reference(zones_path, zones, (frame.image for frame in first))
    return reference, chain(first, frames)
