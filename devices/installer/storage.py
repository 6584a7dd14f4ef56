"""Checksums, and writes that a power cut leaves either undone or complete."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from .layout import CHECKSUMS, InstallError


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_name(files: Iterable[Path], names: Iterable[str] = ()) -> str:
    """A short name that changes when any of the files, or of their names, does."""
    return hashlib.sha256(ascii([*map(checksum, files), *names]).encode()).hexdigest()[:16]


def verified_files(bundle: Path) -> list[Path]:
    """Only those listed: a bundle unpacked over an older one lies among that one's files."""
    files = []
    for line in (bundle / CHECKSUMS).read_text("utf-8").splitlines():
        expected, _, name = line.partition("  ")
        if not (bundle / name).is_file() or checksum(bundle / name) != expected:
            raise InstallError(f"{name} is missing or damaged. Copy the bundle here again")
        files.append(bundle / name)
    return files


def make_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Have `fill` make `folder`, unless it is there. Under its own name, it is always whole."""
    if not folder.exists():
        draft = _draft(folder)
        draft.mkdir()
        try:
            fill(draft)
            os.sync()
            _commit(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def write_file(path: Path, content: bytes) -> None:
    if not (path.is_file() and path.read_bytes() == content):
        draft = _draft(path)
        draft.write_bytes(content)
        _flush(draft)
        _commit(draft, path)


def write_link(path: Path, target: str) -> None:
    if not (path.is_symlink() and str(path.readlink()) == target):
        draft = _draft(path)
        draft.symlink_to(target)
        _commit(draft, path)


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif path.suffix == ".part":
        shutil.rmtree(path)
    else:
        # Half a folder must not be left under a name that says it is whole.
        doomed = _draft(path)
        _commit(path, doomed)
        shutil.rmtree(doomed)


def _draft(path: Path) -> Path:
    draft = path.with_name(f"{path.name}.part")
    draft.parent.mkdir(parents=True, exist_ok=True)
    remove(draft)
    return draft


def _commit(draft: Path, path: Path) -> None:
    draft.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
