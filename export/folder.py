"""Writing an export that is a folder, without harm to files of the user's own."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import refuse_input, replacing


def write_folder(
    folder: Path, files: Mapping[str, bytes], marker: str, earlier: Iterable[str] = ()
) -> None:
    """Write `files` by their relative paths: all of them or, as on a full disk, none.

    `marker` names the one of them by which an earlier export is known. Only there is a file
    replaced, or one of `earlier` removed. Other files in the folder stay.
    """
    stale = set(earlier) - set(files) if (folder / marker).is_file() else set()
    for name in files:
        refuse_input(folder / name)
        if (folder / name).exists() and not (folder / marker).is_file():
            raise EdgeNsvmError(
                f"{folder}: it has a file {name} of its own, which would be lost. Name a new folder"
            )
    # No draft takes its place until all are on the disk. The last goes first, which is the marker,
    # so that an export that was killed just then can be made again.
    with ExitStack() as drafts:
        for name in sorted(files, key=marker.__eq__):
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise EdgeNsvmError(
                    f"{folder}: cannot make the folder: {error.strerror}"
                ) from error
            with drafts.enter_context(replacing(folder / name)).open("wb") as draft:
                draft.write(files[name])
                draft.flush()
                os.fsync(draft.fileno())
    for name in stale:
        with suppress(EdgeNsvmError, FileNotFoundError):
            refuse_input(folder / name)
            (folder / name).unlink()
