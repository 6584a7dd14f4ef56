"""Atomic writes: a reader, a crash or a full disk leaves the old file or the whole new one.

Only a plain file is ever replaced, and within a command, none that the command reads.
"""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError

_guarded: list[dict[tuple[int, int], Path]] = []
"""For each command that is running, its inputs by device and inode."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty hidden file, which takes the place of `path` if the block succeeds.

    A symbolic link stays, and the file that it leads to is replaced. Its permissions stay too.
    """
    target = _target(path)
    draft = target.parent / f".edge-nsvm-{os.urandom(6).hex()}.part"
    try:
        draft.touch(exist_ok=False)
        yield draft
        _sync(draft)
        with suppress(OSError):  # There may be no old file, and FAT keeps no permissions.
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
        _sync(target.parent)
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose content moves into the empty `folder` if the block succeeds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".edge-nsvm-", dir=folder) as draft:
            yield Path(draft)
            for path in list(Path(draft).iterdir()):
                path.rename(folder / path.name)
    except OSError as error:
        raise EdgeNsvmError(f"{folder}: cannot write: {error.strerror or error}") from error


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_writable(path: Path) -> None:
    """Fail before a long job, rather than after it, where its result cannot be written."""
    folder = _target(path).parent
    if not folder.is_dir():
        raise EdgeNsvmError(f"{path}: cannot write: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise EdgeNsvmError(f"{path}: cannot write: no permission to write in {folder}")


def state_folder() -> Path:
    """systemd's for a service, and otherwise XDG's."""
    if given := os.environ.get("STATE_DIRECTORY"):
        return Path(given.partition(":")[0])
    home = os.path.expanduser("~/.local/state")  # noqa: PTH111 (never raises)
    return Path(os.environ.get("XDG_STATE_HOME") or home, "edge-nsvm")


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Within the block, no file that is passed to `note_inputs` can be replaced."""
    _guarded.append({})
    try:
        yield
    finally:
        _guarded.pop()


def note_inputs(paths: Iterable[Path]) -> None:
    if _guarded:
        _guarded[-1].update((key, path) for path in paths if (key := _identity(path)))


def refuse_input(output: Path) -> None:
    key = _identity(output)
    for inputs in _guarded:
        # An inode is given out again once its file is deleted.
        if key and key in inputs and _identity(inputs[key]) == key:
            raise EdgeNsvmError(
                f"{output}: cannot write: it is the input {inputs[key]} itself. Name another file"
            )


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _target(path: Path) -> Path:
    """The file that writing to `path` makes or replaces."""
    refuse_input(path)
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = stat.S_IFREG
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot write: {error.strerror}") from error
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device, pipe or socket, not a plain file"
        raise EdgeNsvmError(f"{path}: cannot write: it is {kind}")
    return path.resolve() if path.is_symlink() else path


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
