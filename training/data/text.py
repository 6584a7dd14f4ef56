"""Reading the text files of a data set, with errors that name the file."""

import csv
import math
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs

MAX_TEXT_BYTES = 256 << 20
_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xml", ".labels", ".yaml", ".yml")
_FAULTS = (AttributeError, LookupError, OSError, RecursionError, TypeError, ValueError)


def is_text(path: Path) -> bool:
    """Whether a reader may own it."""
    return path.suffix.lower() in _SUFFIXES


def read_text(path: Path) -> str:
    with reading(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise ValueError(f"it may hold at most {MAX_TEXT_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a faulty file raises into an error that names it."""
    note_inputs([path])
    try:
        yield
    except EdgeNsvmError:
        raise
    except UnicodeDecodeError as error:
        raise EdgeNsvmError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except (*_FAULTS, ArithmeticError, csv.Error, ParseError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise EdgeNsvmError(f"{path}: cannot read it: {cause}") from error


def loosely(name: str) -> str:
    """The same for the ways in which one class is typed. The letters `A` and `a` stay two."""
    name = " ".join(unicodedata.normalize("NFKC", name).split()).rstrip(".")
    return name.casefold() if len(name) > 1 else name


def number(text: object) -> float:
    """A comma is a decimal one, as tools write it in many locales."""
    try:
        if math.isfinite(value := float(str(text).replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r:.40} is not a number")
