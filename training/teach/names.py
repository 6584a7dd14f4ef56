"""Which names a new class may have."""

import unicodedata
from collections.abc import Iterable

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import JUNK_NAMES
from edge_nsvm.training.data.part_names import is_only_a_part

MAX_NAME_LENGTH = 60
"""At four bytes a character, it stays under a file name's 255."""

# Control characters, halves of a character and line breaks. Emoji need the format characters.
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")


def folder_name(typed: str, taken: Iterable[str]) -> str:
    """The name of the folder that `train` will read back as this class, beside those `taken`."""
    return class_name(typed, taken)


def class_name(typed: str, taken: Iterable[str]) -> str:
    name = unicodedata.normalize("NFC", typed).strip()
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise EdgeNsvmError(f"a class needs a name of 1 to {MAX_NAME_LENGTH} characters")
    if any(letter in "/\\" or unicodedata.category(letter) in _UNPRINTABLE for letter in name):
        raise EdgeNsvmError("a class's name cannot hold /, \\ or control characters")
    if name.startswith(".") or name.lower() in JUNK_NAMES:
        raise EdgeNsvmError(f"training skips folders named like '{name}'. Choose another name")
    if is_only_a_part(name):
        raise EdgeNsvmError(
            f"a folder named '{name}' can be taken for a part of a split data set. "
            f"Add a word, as in '{name} item'"
        )
    for other in taken:
        # The folder may be copied to a disk that ignores case.
        if unicodedata.normalize("NFC", other).casefold() == name.casefold():
            raise EdgeNsvmError(f"there is already a class named '{other}'")
    return name
