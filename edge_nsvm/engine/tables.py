"""The engine reads a model as named tensors in a safetensors file, in place."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from edge_nsvm.engine._engine import FORMAT_VERSION

Tables: TypeAlias = dict[str, NDArray[Any]]

_SLACK_BYTES = 16
"""Kernels read whole vectors, so the last class's weights must not end the file."""


def named(prefix: str, **values: Any) -> Tables:
    """An int becomes one int32, and a float one float64. None is left out."""
    return {
        f"{prefix}.{name}": np.array([value], np.int32)
        if isinstance(value, int)
        else np.ascontiguousarray(value)
        for name, value in values.items()
        if value is not None
    }


def completed(tables: Tables) -> Tables:
    """With the format's version, and the padding that the engine asks for.

    safetensors puts wider types first and bytes last, each by name, and leaves no gaps. So a tensor
    of the right length brings the vocabulary to a multiple of 8.
    """
    tables = {**tables, "format_version": np.array([FORMAT_VERSION], np.int32)}
    before = sum(
        table.nbytes
        for name, table in tables.items()
        if table.itemsize > 1 or (table.dtype == np.int8 and name < "vocabulary")
    )
    return tables | {"vocabulary.0": np.zeros(_SLACK_BYTES + -before % 8, np.int8)}


def file_bytes(tables: Tables, metadata: Mapping[str, str] | None = None) -> bytes:
    return safetensors.numpy.save(tables, dict(metadata) if metadata else None)
