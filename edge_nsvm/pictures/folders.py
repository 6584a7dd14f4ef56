"""Finding the photos in a folder, among what file managers and notebooks leave there."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
    # Not readable, but listed so that their owner is told the remedy.
    | {".heic", ".heif", ".avif", ".gif", ".jxl"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"}
    | {".flv", ".ogv", ".3gp", ".h264", ".h265", ".mjpeg", ".mjpg"}
)
JUNK_NAMES = frozenset(
    {"__macosx", "__pycache__", "@eadir", "#recycle", "$recycle.bin", "lost+found"}
    | {"system volume information", "thumbs.db", "desktop.ini"}
)

_log = logging.getLogger(__name__)


def list_images(folder: Path) -> list[Path]:
    """The photos in `folder` and below, in name order with `2.jpg` before `10.jpg`.

    Links are followed, but no folder is entered twice and no link leads back up.
    """
    above = {parent.resolve() for parent in folder.absolute().parents}
    return list(_walk(folder, above - {folder.resolve()}))


def list_folders(folder: Path) -> list[Path]:
    """The folders directly in `folder` that a person made, in name order."""
    return [folder / entry.name for entry in _entries(folder) if _is_folder(entry)]


def holds_files(folder: Path) -> bool:
    """Whether a person put any file directly in `folder`."""
    return not all(map(_is_folder, _entries(folder)))


def as_text(name: str) -> str:
    """A file name as proper text. In a C locale Python hands over UTF-8 bytes as surrogates."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in seen:
        return
    seen.add(real)
    for entry in _entries(folder):
        path = folder / entry.name
        if _is_folder(entry):
            try:
                yield from _walk(path, seen)
            except EdgeNsvmError as error:
                _log.warning("Skipped %s", error)
        # A broken link is listed, to be named as unreadable. A pipe would block its reader.
        elif path.suffix.lower() in IMAGE_SUFFIXES and (entry.is_symlink() or entry.is_file()):
            yield path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            kept = [
                e
                for e in entries
                if not e.name.startswith(".") and e.name.lower() not in JUNK_NAMES
            ]
    except OSError as error:
        raise EdgeNsvmError(f"{folder}: cannot list the folder: {error.strerror}") from error
    return sorted(kept, key=lambda entry: _name_order(as_text(entry.name)))


def _name_order(name: str) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(24), name), name
