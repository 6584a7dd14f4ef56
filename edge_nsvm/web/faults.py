"""Faults in the words that a page shows."""

import os

from edge_nsvm.pictures.folders import as_text


def describe_fault(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        where = (
            f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        )
        return as_text(where + error.strerror)
    return as_text(str(error))
