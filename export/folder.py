"""Writing an export that is a folder, without harm to files of the user's own."""

from collections.abc import Mapping
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import refuse_input, write_atomically


def write_folder(folder: Path, files: Mapping[str, bytes], marker: str) -> None:
    """Write `files` by their relative paths. Other files in the folder stay.

    `marker` names the one of them by which an earlier export is known. Only there is a file
    replaced.
    """
    for name in files:
        refuse_input(folder / name)
        if (folder / name).exists() and not (folder / marker).is_file():
            raise EdgeNsvmError(
                f"{folder}: it has a file {name} of its own, which would be lost. Name a new folder"
            )
    # The marker goes first, so that an export that was cut short can be made again.
    for name in dict.fromkeys([marker, *files]):
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EdgeNsvmError(f"{folder}: cannot make the folder: {error.strerror}") from error
        write_atomically(folder / name, files[name])
