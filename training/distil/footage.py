"""Folders and videos of any length, as a bounded and varied list of picture files."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_nsvm.cameras import sample_video
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.inference.view import Follower
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.pictures.images import is_image, read_image
from edge_nsvm.training.data.archives import is_archive, scratch_folder, unpacked
from edge_nsvm.training.data.clips import list_videos
from edge_nsvm.training.data.frames import FRAME_AREA, save_frame
from edge_nsvm.training.distil.variety import VariedSet, thumbnail
from edge_nsvm.training.photos import Photos
from edge_nsvm.zones.cut import zone_pictures
from edge_nsvm.zones.reference import ReferenceFile
from edge_nsvm.zones.zone import Zone

MAX_KEPT = 3_000
MAX_LOOKED_AT = 12_000
"""Of photos, or of zones' pictures."""
MAX_FRAMES = 3_000
"""Decoded from all the videos together."""
_LEAST_ZONE_AREA = 8 * 8

Item = TypeVar("Item")
_WHOLE = View()
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Footage:
    photos: tuple[Path, ...]
    videos: tuple[Path, ...]


def find_footage(inputs: Sequence[str | os.PathLike[str]]) -> Footage:
    """The photos and videos in any folders, archives and files. This decodes nothing."""
    photos: list[Path] = []
    videos: list[Path] = []
    for path in map(Path, inputs):
        if not path.exists():
            raise EdgeNsvmError(f"{path}: no such file or folder")
        if path.is_dir() or is_archive(path):
            found = list_images(unpacked(path)), list_videos(unpacked(path))
        else:
            note_inputs([path])
            found = ([path], []) if is_image(path) else ([], [path])
        if not any(found):
            raise EdgeNsvmError(f"{path}: it holds no photos or videos")
        photos += found[0]
        videos += found[1]
    return Footage(tuple(dict.fromkeys(photos)), tuple(dict.fromkeys(videos)))


def sample_footage(
    footage: Footage,
    *,
    view: View = _WHOLE,
    zones: Sequence[Zone] = (),
    zones_path: Path | None = None,
    count: int = MAX_KEPT,
    area: int = FRAME_AREA,
    progress: Progress = silent,
) -> list[Path]:
    """At most `count` pictures that differ in what `view` shows, which has not been applied.

    Whole photos stay where they are. Frames and zones' pictures are shrunk to about `area` pixels
    in view, and go to a temporary folder that lasts until the program ends. Zones follow the
    reference beside `zones_path`.
    """
    varied, kept, folder = VariedSet(count), dict[int, Path](), scratch_folder()
    if footage.photos and not zones:
        photos = Photos(_spread(footage.photos, MAX_LOOKED_AT), view, progress)
        try:
            found = photos.map("Looking at photos", tuple, lambda _, __, pixels: thumbnail(pixels))
        except EdgeNsvmError:
            if not footage.videos:
                raise
            found = {}
        for index, look in found.items():
            if (slot := varied.offer_thumbnail(*look)) is not None:
                kept[slot] = photos.paths[index]
    reference = ReferenceFile.beside(zones_path).read(zones) if zones_path and zones else None
    follower = Follower(reference.reference) if reference else None
    for name, pixels in _pictures(footage, view, zones, follower, progress):
        if (slot := varied.offer(view.apply(pixels))) is not None:
            if slot in kept and kept[slot].is_relative_to(folder):
                kept[slot].unlink()
            kept[slot] = save_frame(pixels, folder / str(slot), name, view, area)
    if not kept:
        first = (*footage.photos, *footage.videos)[0]
        raise EdgeNsvmError(f"none of the unlabelled files can be read, such as {first}")
    return list(kept.values())


def _pictures(
    footage: Footage,
    view: View,
    zones: Sequence[Zone],
    follower: Follower | None,
    progress: Progress,
) -> Iterator[tuple[str, Pixels]]:
    """All but the whole photos, each with a name for its file."""
    photos = _spread(footage.photos, MAX_FRAMES) if zones else []
    videos, random = _spread(footage.videos, MAX_FRAMES), np.random.default_rng(0)
    # Every zone of fewer frames, but never so few that a day's changes of light go missing.
    frames = min(MAX_FRAMES, max(MAX_FRAMES // 10, MAX_LOOKED_AT // max(len(zones), 1)))
    each = max(1, frames // max(len(videos), 1))
    total, done = len(photos) + each * len(videos), 0
    for number, path in enumerate([*photos, *videos]):
        quota = 1 if number < len(photos) else each
        try:
            for read, (name, pixels) in enumerate(_frames(path, quota, number < len(photos), view)):
                # In per cent, since a short video has fewer frames than its quota.
                progress("Looking at footage", 100 * (done + read) // total, 100)
                if not zones or _is_cut(path, pixels, zones):
                    yield name, pixels
                    continue
                if follower and not follower.see(pixels).shows_scene:
                    continue
                rows = random.permutation(len(zones))[: max(1, MAX_LOOKED_AT // total)]
                for zone, picture in zone_pictures(
                    pixels, [zones[row] for row in rows], follower.pose if follower else None
                ):
                    yield f"{name} ({zone.file_name[:40]})", picture
        except EdgeNsvmError as error:
            _log.warning("Skipped %s", error)
        done += quota
    if total:
        progress("Looking at footage", 100, 100)


def _is_cut(path: Path, pixels: Pixels, zones: Sequence[Zone]) -> bool:
    """Whether it is a zone's picture already: one that `run` or `cut` saved, or too small else."""
    return (
        ".zone-" in path.name
        or (path.suffix == ".png" and any(path.parent.name == zone.file_name for zone in zones))
        or max(zone.share for zone in zones) * pixels.shape[0] * pixels.shape[1] < _LEAST_ZONE_AREA
    )


def _frames(path: Path, count: int, is_photo: bool, view: View) -> Iterator[tuple[str, Pixels]]:
    if is_photo:
        yield path.stem[:40], read_image(path, levels=view.levels)
    else:
        for frame in sample_video(path, count):
            yield f"{path.stem[:40]}-{frame.index}", np.asarray(frame.image)


def _spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count`, evenly spaced."""
    count = min(count, len(items))
    return [items[place * len(items) // count] for place in range(count)]
