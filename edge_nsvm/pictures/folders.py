"""Finding the photos in a folder, among what file managers and notebooks leave there."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.pictures.images import is_image

JUNK_NAMES = frozenset(
    {"__macosx", "__pycache__", "@eadir", "#recycle", "$recycle.bin", "lost+found"}
    | {"system volume information", "thumbs.db", "desktop.ini", "icon\r"}
)
HEAT_MAP_SUFFIX = ".evidence.jpg"

_log = logging.getLogger(__name__)


def list_images(folder: Path, *, below: bool = True) -> list[Path]:
    """The photos in `folder` and below, in name order with `2.jpg` before `10.jpg`.

    Links are followed, but no folder is entered twice and no link leads back up.
    """
    # A broken link is listed, to be named as unreadable.
    photos = [
        path
        for path in (walk_files if below else list_files)(folder)
        if is_image(path) and not path.name.endswith(HEAT_MAP_SUFFIX)
    ]
    note_inputs(photos)
    return photos


def walk_files(folder: Path) -> Iterator[Path]:
    """The files that a person put in `folder` and below, in the order of `list_images`."""
    above = {parent.resolve() for parent in folder.absolute().parents}
    return _walk(folder, above - {folder.resolve()})


def list_folders(folder: Path) -> list[Path]:
    """The folders directly in `folder` that a person made, in name order."""
    return [folder / entry.name for entry in _entries(folder) if _is_folder(entry)]


def list_files(folder: Path) -> list[Path]:
    """The files that a person put directly in `folder`, in name order."""
    return [folder / entry.name for entry in _entries(folder) if _is_file(entry)]


def is_junk(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or is a program's own."""
    return name.startswith(".") or name.lower() in JUNK_NAMES


def composed(name: str) -> str:
    """A name as keyboards type it. A Mac stores `ö` as two characters, `o` and an accent.

    It may be stored in a model, so bytes of a file's name that are not UTF-8 are spelled out.
    """
    text = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", text)


def as_taught(name: str, classes: Iterable[str]) -> str:
    """The spelling that `classes` has for `name`, or else `name`."""
    alike = [taught for taught in classes if composed(taught) == composed(name)]
    return alike[0] if alike and name not in alike else name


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
        elif _is_file(entry):
            yield path


def _is_file(entry: os.DirEntry[str]) -> bool:
    """Or a broken link. A pipe or a device would block its reader."""
    try:
        return entry.is_file() or (entry.is_symlink() and not Path(entry).exists())
    except OSError:  # A link to itself.
        return True


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            kept = [entry for entry in entries if not is_junk(entry.name)]
    except OSError as error:
        raise EdgeNsvmError(f"{folder}: cannot list the folder: {error.strerror}") from error
    return sorted(kept, key=lambda entry: name_order(entry.name))


def name_order(name: str) -> tuple[str, str]:
    """A key that sorts `2` before `10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(24), name), name
