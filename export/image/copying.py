"""Splitting a base image in two, and joining the halves again. Runs of zeros take no disk space.

The root is edited as a file of its own: resize2fs, given an offset, truncates the wrong length.
"""

import lzma
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, format_size
from edge_nsvm.common.progress import Progress
from edge_nsvm.export.image.partitions import SECTOR_BYTES, Layout, read_layout

_ZEROS = bytes(MIB)


def base_layout(base: Path) -> Layout:
    with _reading(base) as source:
        layout = read_layout(source.read(SECTOR_BYTES), base)
    if not _is_compressed(base) and base.stat().st_size < layout.end_bytes:
        raise _truncated(base)
    return layout


def require_space(output: Path, size_bytes: int) -> None:
    free_bytes = shutil.disk_usage(output.parent).free
    if free_bytes < size_bytes:
        raise EdgeNsvmError(
            f"{output}: not enough disk space. It needs {format_size(size_bytes)}, "
            f"and {free_bytes // MIB}M are free"
        )


def split_base(base: Path, layout: Layout, head: Path, root: Path, progress: Progress) -> None:
    """Copy all that lies before the root partition to `head`, and that partition to `root`."""
    done = 0
    with _reading(base) as source:
        for path, end in ((head, layout.root_start_bytes), (root, layout.end_bytes)):
            with path.open("wb") as target:
                while done < end:
                    progress("Reading the base, MiB", done // MIB, -(-layout.end_bytes // MIB))
                    if not (chunk := source.read(min(MIB, end - done))):
                        raise _truncated(base)
                    _write_sparsely(target, chunk)
                    done += len(chunk)
                target.truncate()
        # xz checks its checksum only at the end.
        while _is_compressed(base) and source.read(MIB):
            pass
    progress("Reading the base, MiB", -(-done // MIB), -(-done // MIB))


def move_to_end(root: Path, image: Path, progress: Progress) -> None:
    """Append `root` to `image`, last part first, so that its space is freed as it goes."""
    start, size = image.stat().st_size, root.stat().st_size
    offsets = range(0, size, MIB)
    with root.open("r+b") as source, image.open("r+b") as target:
        target.truncate(start + size)
        for done, offset in enumerate(reversed(offsets), 1):
            source.seek(offset)
            target.seek(start + offset)
            _write_sparsely(target, source.read(MIB))
            source.truncate(offset)
            progress("Writing the image, MiB", done, len(offsets))


def _write_sparsely(target: IO[bytes], chunk: bytes) -> None:
    if chunk == _ZEROS:
        target.seek(len(chunk), os.SEEK_CUR)
    else:
        target.write(chunk)


def _is_compressed(base: Path) -> bool:
    return base.suffix.lower() == ".xz"


def _truncated(base: Path) -> EdgeNsvmError:
    return EdgeNsvmError(f"{base}: the image is truncated. Download it again")


@contextmanager
def _reading(base: Path) -> Iterator[IO[bytes]]:
    if not base.is_file():
        raise EdgeNsvmError(f"{base}: no such file")
    try:
        with lzma.open(base) if _is_compressed(base) else base.open("rb") as source:
            yield source
    except EOFError:
        raise _truncated(base) from None
    except lzma.LZMAError as error:
        raise EdgeNsvmError(f"{base}: damaged, or not xz ({error}). Download it again") from None
