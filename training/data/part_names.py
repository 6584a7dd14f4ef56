"""What a name such as `seg_train` or `Validation Data` says of a data set's parts."""

import re
from functools import lru_cache
from typing import Literal, TypeAlias

Split: TypeAlias = Literal["train", "test"]

_TEST = ("test", "testing", "val", "valid", "validation", "eval", "evaluation", "dev", "holdout")
SPLIT_NAMES: dict[Split, tuple[str, ...]] = {"train": ("train", "training"), "test": _TEST}
"""In order of preference."""

_PARTS = {word: split for split, words in SPLIT_NAMES.items() for word in words}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def part_of(name: str) -> Split | None:
    return _PARTS.get(_read(name)[0])


def part_key(name: str) -> str:
    """The same for `val` and `Validation`, and another for `test`. Empty for no part."""
    return _read(name)[0][:3]


def preference(name: str) -> int:
    """Lower for `test` than for `valid`, and for `train` than for `train_extra`."""
    word, rest = _read(name)
    return 100 * list(_PARTS).index(word) + len(rest)


def subject(name: str) -> str:
    """What it says besides the part and that it holds data: `tube` for `test tube`."""
    word, rest = _read(name)
    return re.sub("data|set|images?|imgs?|photos|seg", "", rest if word else name.lower())


def is_only_a_part(name: str) -> bool:
    """Whether it could name nothing else, as `test tube` could."""
    return bool(part_of(name)) and not subject(name)


@lru_cache(1024)
def _read(name: str) -> tuple[str, str]:
    """The word that names a part, if there is one, and the other letters."""
    words = [re.sub("(?<=.)(set|data)$", "", word) for word in words_of(name)]
    named = [word for word in words if word in _PARTS]
    # The teaching page offers `test item` as the name of a class.
    if len({_PARTS[word] for word in named}) != 1 or words[-1] == "item":
        return "", ""
    return named[0], "".join(word for word in words if word not in _PARTS)
