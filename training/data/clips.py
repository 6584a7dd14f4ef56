"""The videos among a data set's files."""

import mimetypes
from pathlib import Path

from edge_nsvm.cameras.video import is_video
from edge_nsvm.common.files import note_inputs
from edge_nsvm.pictures.folders import walk_files
from edge_nsvm.pictures.images import is_image


def list_videos(folder: Path) -> list[Path]:
    """The videos in `folder` and below, in name order."""
    videos = list(filter(is_clip, walk_files(folder)))
    note_inputs(videos)
    return videos


def is_clip(path: Path) -> bool:
    """Whether the decoder finds a video in the file, or its name says that it should."""
    kind = mimetypes.guess_type(f"_{path.suffix}", strict=False)[0] or ""
    # A set may hold an annotation for each photo, and FFmpeg plays plain text.
    if kind.endswith(("/plain", "/csv", "/xml", "/json")) or is_image(path):
        return False
    return kind.startswith("video/") or is_video(path)
