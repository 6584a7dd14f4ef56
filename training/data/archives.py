"""Zip and tar files, unpacked into a temporary folder that lasts until the program ends."""

import atexit
import errno
import io
import logging
import os
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from lzma import LZMAError
from pathlib import Path
from typing import IO, NamedTuple

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.pictures.folders import is_junk

MAX_BYTES = 16 << 30
MAX_FILES = 500_000
MAX_RATIO = 50
"""Photos hardly shrink in an archive. Beyond `_ANY_RATIO_BYTES`, one that shrank so is refused."""
_ANY_RATIO_BYTES = 256 << 20
_MAX_NESTING = 3
_SUFFIX = re.compile(r"\.(zip|tm|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_UNIX, _ENCRYPTED_FLAG = 3, 0x1
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError)

_log = logging.getLogger(__name__)


class _Member(NamedTuple):
    name: str
    open: Callable[[], IO[bytes] | None] | None
    """None for a folder."""


@dataclass
class _Allowance:
    """An archive shares one with the archives in it."""

    limit_bytes: int
    used_bytes: int = 0
    files: int = 0

    def take(self, size_bytes: int, files: int) -> None:
        self.used_bytes += size_bytes
        self.files += files
        if self.used_bytes > self.limit_bytes or self.files > MAX_FILES:
            raise EdgeNsvmError(
                f"it unpacks to over the limit of {self.limit_bytes >> 20:,} MiB or {MAX_FILES:,} "
                "files. If you trust it, unpack it yourself and give the folder"
            )


_unpacked: dict[Path, tuple[_Allowance, int, Path]] = {}
"""The allowance, the depth of nesting and the archive of each temporary folder."""


def is_archive(path: Path) -> bool:
    """By name, since documents and networks that lie beside photos are zip files too."""
    return bool(_SUFFIX.search(path.name)) and path.is_file()


def archive_stem(path: Path) -> str:
    return _SUFFIX.sub("", path.name)


def unpacked(path: Path) -> Path:
    """A folder with what the archive `path` holds. Anything but a plain file is returned as is."""
    if not path.is_file():
        return path
    note_inputs([path])
    status = path.stat()
    return _unpack(path, (status.st_ino, status.st_size, status.st_mtime_ns))


def packed_path(path: Path) -> Path:
    """Where an unpacked file would be if its archive were a folder."""
    for folder in (path, *path.parents):
        if folder in _unpacked:
            return packed_path(_unpacked[folder][2]) / path.relative_to(folder)
    return path.absolute()


def scratch_folder() -> Path:
    """A new temporary folder, which lasts until the program ends."""
    # /tmp is in memory on many systems, Raspberry Pi OS among them.
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    scratch = tempfile.mkdtemp(prefix="edge-nsvm-", dir="/var/tmp" if on_disk else None)
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Path(scratch)


@cache
def _unpack(path: Path, version: object) -> Path:
    limit_bytes = min(MAX_BYTES, _ANY_RATIO_BYTES + MAX_RATIO * path.stat().st_size)
    outer = (_unpacked[folder][:2] for folder in path.parents if folder in _unpacked)
    allowance, depth = next(outer, (_Allowance(limit_bytes), 0))
    if depth == _MAX_NESTING:
        raise EdgeNsvmError(f"{path}: archives may lie {_MAX_NESTING} deep in each other, no more")
    scratch = scratch_folder()
    folder = scratch / path.name
    try:
        folder.mkdir()
        for member in _members(path, folder, allowance):
            _write(member, folder)
    except (OSError, ValueError, NotImplementedError, *_DAMAGE) as error:
        shutil.rmtree(scratch, ignore_errors=True)
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, _DAMAGE):
            cause = f"it is truncated or damaged ({error})"
        elif getattr(error, "errno", None) == errno.ENOSPC:
            cause = f"{scratch.parent} is full. Set TMPDIR to a folder with more room"
        raise EdgeNsvmError(f"{path}: cannot unpack it: {cause}") from error
    _unpacked[folder] = allowance, depth + 1, path
    return folder


def _members(path: Path, folder: Path, allowance: _Allowance) -> Iterator[_Member]:
    """Files and folders. Each is counted before it is read, and gives no more than it declared."""
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for entry in tar:
                allowance.take(entry.size, 1)
                if entry.islnk():  # tar stores a file with two names once.
                    if (first := folder.joinpath(*_parts(entry.linkname))).is_file():
                        allowance.take(first.stat().st_size, 0)
                        yield _Member(entry.name, partial(io.FileIO, first))
                elif entry.isfile() or entry.isdir():
                    opener = partial(tar.extractfile, entry) if entry.isfile() else None
                    yield _Member(entry.name, opener)
                else:
                    _log.warning("Skipped %s in %s: it is a link or a device", entry.name, path)
        return
    if not zipfile.is_zipfile(path):
        raise EdgeNsvmError(
            "it is no zip or tar file, or is truncated. Unpack it yourself, and give the folder"
        )
    with zipfile.ZipFile(path) as archive:
        unix = any(item.create_system == _UNIX for item in archive.infolist())
    # A Mac writes names in UTF-8 without the flag for it. Windows writes the format's default.
    with zipfile.ZipFile(path, metadata_encoding="utf-8" if unix else None) as archive:
        items = archive.infolist()
        allowance.take(sum(item.file_size for item in items), len(items))
        for item in items:
            name = item.filename.replace("\\", "/")  # As PowerShell writes it.
            if item.flag_bits & _ENCRYPTED_FLAG:
                raise EdgeNsvmError("it has a password. Unpack it yourself and give the folder")
            if stat.S_ISLNK(item.external_attr >> 16):
                _log.warning("Skipped %s in %s: it is a link", name, path)
            else:
                reader = None if name.endswith("/") else partial(archive.open, item)
                yield _Member(name, reader)


def _parts(name: str) -> list[str]:
    """No link is ever made, so a path without `..` stays inside the folder."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise EdgeNsvmError(f"'{name}' leads out of the archive")
    return parts


def _write(member: _Member, folder: Path) -> None:
    parts = _parts(member.name)
    if any(map(is_junk, parts)):
        return
    place = folder.joinpath(*parts)
    (place.parent if member.open else place).mkdir(parents=True, exist_ok=True)
    if member.open and (source := member.open()):
        with source, place.open("wb") as file:
            shutil.copyfileobj(source, file)
