"""Frames of videos as temporary photo files, which is how the rest of training reads them."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm.cameras import sample_video
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.data.archives import scratch_folder
from edge_nsvm.training.data.folders import Dataset

FRAMES_PER_CLIP = 30
MAX_CLIP_FRAMES = 3_000
"""Past this in all, each clip gives fewer, down to two."""
FRAME_AREA = 512 * 512
"""In view: twice the side of the largest working size."""
_LOSSLESS_AREA = 160 * 160

_log = logging.getLogger(__name__)


def with_clip_frames(dataset: Dataset, view: View, progress: Progress = silent) -> Dataset:
    """Each clip becomes evenly spaced frames, named `<clip>-<frame>` as one recording is."""
    if not dataset.clips:
        return dataset
    count = min(FRAMES_PER_CLIP, max(2, MAX_CLIP_FRAMES // len(dataset.clips)))
    photos = list(zip(dataset.paths, dataset.labels, strict=True))
    for done, (clip, label) in enumerate(dataset.clips, 1):
        version = clip.stat().st_mtime_ns if clip.exists() else 0
        photos += [(path, label) for path in _frames(clip, version, count, view)]
        progress("Reading clips", done, len(dataset.clips))
    if not photos:
        raise EdgeNsvmError(f"none of the clips can be read, such as {dataset.clips[0][0]}")
    paths, labels = zip(*sorted(photos, key=lambda photo: photo[1]), strict=True)
    return replace(dataset, paths=paths, labels=labels, clips=())


@cache
def _frames(clip: Path, version: int, count: int, view: View) -> list[Path]:
    """Cached, since a budget trains several times."""
    paths: list[Path] = []
    folder = scratch_folder() / clip.parent.name
    try:
        for frame in sample_video(clip, count):
            name = f"{clip.stem[:60]}-{frame.index}"
            paths.append(save_frame(np.asarray(frame.image), folder, name, view, FRAME_AREA))
    except EdgeNsvmError as error:
        _log.warning("Skipped %s%s", "the rest of " if paths else "", error)
    return paths


def save_frame(pixels: Pixels, folder: Path, name: str, view: View, area: int) -> Path:
    """The whole frame, shrunk until `view` shows at most `area` pixels."""
    height, width = view.apply(pixels).shape[:2]
    if (scale := (area / (height * width)) ** 0.5) < 1:
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    suffix = ".png" if pixels.shape[0] * pixels.shape[1] <= _LOSSLESS_AREA else ".jpg"
    folder.mkdir(exist_ok=True)
    path = folder / (name + suffix)
    path.write_bytes(cv2.imencode(suffix, pixels)[1].tobytes())
    return path
