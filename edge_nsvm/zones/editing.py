"""Changing some tables of a zones file, and leaving the rest of its text as it is."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import tomlkit
from tomlkit.items import Array

# A table's heading, with the comments right above it. Given the whole file, tomlkit would sort the
# tables by kind, and hand each of those comments to the table before.
_HEADING = re.compile(r"^(?:[ \t]*#.*\n)*[ \t]*\[\[[ \t]*[A-Za-z\"']", re.MULTILINE)


def edit_table(text: str, kind: str, place: int | None, tables: Sequence[Mapping[str, Any]]) -> str:
    """Put `tables` in the place of one `[[kind]]`, counted from 0, or with None after the last.

    The first of them only changes the keys that it has, and removes those that it sets to None.
    """
    starts = [0, *(match.start() for match in _HEADING.finditer(text)), len(text)]
    parts = [text[start:end] for start, end in pairwise(starts)]
    places = [
        (number, row)
        for number, part in enumerate(parts)
        for row in range(len(tomllib.loads(part).get(kind, ())))
    ]
    added = [{key: value for key, value in each.items() if value is not None} for each in tables]
    number, row = places[-1 if place is None else place] if places else (len(parts) - 1, 0)
    document: Any = tomlkit.parse(parts[number])
    if place is not None and tables:
        table = document[kind][row]
        for key, value in tables[0].items():
            if value is None:
                table.pop(key, None)
            elif table.get(key) != value:
                table[key] = value
        del added[0]
    if isinstance(inline := document.get(kind), Array):
        for offset, each in enumerate(added, 1):
            inline.insert(row + offset, each)
        if not tables:
            del inline[row]
        pieces = [tomlkit.dumps(document)]
    elif tables:
        pieces = [tomlkit.dumps(document), tomlkit.dumps({kind: added}) if added else ""]
    else:
        pieces = ["".join(re.findall(r"^[ \t]*#.*\n?", parts[number], re.MULTILINE))]
    parts[number] = "".join(f"{piece.rstrip()}\n\n" for piece in pieces if piece.strip())
    return "".join(parts).removesuffix("\n" * (number == len(parts) - 1))
