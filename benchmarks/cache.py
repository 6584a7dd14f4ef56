"""Arrays kept on disk, so that a benchmark that was stopped goes on where it was."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from edge_nsvm.common.files import replacing

Arrays: TypeAlias = Mapping[str, Any]


def cached_arrays(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """What `path` holds. If it is missing or damaged, `compute` fills it."""
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as stored:
        return dict(stored)
    arrays = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)
    return arrays
