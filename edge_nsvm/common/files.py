"""Atomic writes: a reader, a crash or a full disk leaves the old file or the whole new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty hidden file beside `path`, which takes its place if the block succeeds."""
    draft = path.parent / f".edge-nsvm-{os.urandom(6).hex()}.part"
    try:
        draft.touch(exist_ok=False)
        yield draft
        _sync(draft)
        draft.replace(path)
        _sync(path.parent)
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_writable(path: Path) -> None:
    """Fail before a long job, rather than after it, where its result cannot be written."""
    if path.is_dir():
        raise EdgeNsvmError(f"{path}: cannot write: it is a folder")
    if not path.parent.is_dir():
        raise EdgeNsvmError(f"{path}: cannot write: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise EdgeNsvmError(f"{path}: cannot write: no permission to write in {path.parent}")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
