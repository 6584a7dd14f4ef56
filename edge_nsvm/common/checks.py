"""Checks on the parts of a model, which may come from any file."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from edge_nsvm.common.errors import EdgeNsvmError


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise EdgeNsvmError(f"{name} must be from {low} to {high}, not {value}")


def require_array(
    name: str, array: NDArray[np.generic], dtype: DTypeLike, shape: tuple[int, ...]
) -> None:
    if array.dtype != dtype or array.shape != shape:
        raise EdgeNsvmError(
            f"{name} must be {np.dtype(dtype)} of shape {shape}, not {array.dtype} {array.shape}"
        )
    if not np.isfinite(array).all():
        raise EdgeNsvmError(f"{name} must be finite")
