"""The kernels, the input that each accepts, and fast kernel matrices."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators import _loops, lanes
from edge_nsvm.training.estimators._loops import LANES
from edge_nsvm.training.estimators.lanes import Array, Rows

MAX_ENTRIES = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Kernel:
    term: int
    """What the compiled loops sum over the dimensions."""
    histogram: bool = True
    """Whether rows must be non-negative and get unit ℓ1 norm. The others get unit ℓ2 norm."""
    radial: bool = False
    """Whether the sum goes through exp(· / γ)."""
    rooted: bool = False
    """Whether the term sees the square roots of the values."""


KERNELS = {
    "intersection": Kernel(_loops.INTERSECTION),
    "chi2": Kernel(_loops.CHI2),
    "rbf-chi2": Kernel(_loops.CHI2, radial=True),
    "rbf-euclidean": Kernel(_loops.PRODUCT, histogram=False, radial=True),
    "linear": Kernel(_loops.PRODUCT, histogram=False),
    "hellinger": Kernel(_loops.PRODUCT, rooted=True),
    "jensen-shannon": Kernel(_loops.JENSEN_SHANNON),
}
NSVM_KERNELS = ("intersection", "chi2", "rbf-chi2", "rbf-euclidean")
ADDITIVE_KERNELS = ("intersection", "chi2", "hellinger", "jensen-shannon")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise EdgeNsvmError(f"{name} must be one of {', '.join(map(str, choices))}; got {value!r}")


def check_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < np.inf:
            raise EdgeNsvmError(f"{name} must be a positive number; got {value!r}")


def check_count(**values: int) -> None:
    for name, value in values.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise EdgeNsvmError(f"{name} must be a whole number, 1 or more; got {value!r}")


def as_rows(matrix: Any, kernel: str) -> Rows:
    """A checked copy of a dense or sparse matrix, each row scaled to the kernel's unit norm."""
    matrix = check_array(
        matrix, accept_sparse="csr", dtype=(np.float64, np.float32), ensure_all_finite=False
    )
    rows = sparse.csr_array(matrix, copy=True)
    rows.check_format()  # The compiled loops trust the indices.
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if max(rows.nnz, *rows.shape) > MAX_ENTRIES:
        raise EdgeNsvmError(f"X has more than {MAX_ENTRIES:,} rows, columns or non-zero values")
    _refuse(rows, ~np.isfinite(rows.data), "X contains NaN or inf", "every value must be finite")
    histogram = KERNELS[kernel].histogram
    if histogram:
        _refuse(rows, rows.data < 0, "Negative values in data", f"'{kernel}' compares histograms")
    lengths = np.diff(rows.indptr)
    starts, lengths = rows.indptr[:-1][lengths > 0], lengths[lengths > 0]
    # Dividing by the peak first keeps the norm of any finite row finite and above zero.
    rows.data /= np.repeat(np.maximum.reduceat(np.abs(rows.data), starts), lengths)
    sums = np.add.reduceat(rows.data if histogram else rows.data**2, starts)
    rows.data /= np.repeat(sums if histogram else np.sqrt(sums), lengths)
    rows.indices, rows.indptr = (
        a.astype(np.int32, copy=False) for a in (rows.indices, rows.indptr)
    )
    return with_values(rows, rows.data)


def with_values(rows: Rows, values: Array) -> Rows:
    """Rows with the same non-zero places, and other values there."""
    parts = values.astype(np.float32, copy=False), rows.indices, rows.indptr
    return sparse.csr_array(parts, shape=rows.shape)


def _refuse(rows: Rows, faulty: Array, fault: str, rule: str) -> None:
    if faulty.any():
        at = int(faulty.argmax())
        row = np.searchsorted(rows.indptr, at, side="right") - 1
        raise EdgeNsvmError(
            f"{fault}: row {row}, column {rows.indices[at]} is {rows.data[at]:g}, but {rule}"
        )


def kernel_matrix(X: Any, Y: Any = None, *, kernel: str = "chi2", gamma: float = 1.0) -> Array:
    """k(x, y) for each normalised row of `X` and of `Y` (by default, of `X` again)."""
    check_choice("kernel", kernel, KERNELS)
    check_positive(gamma=gamma)
    rows = as_rows(X, kernel)
    others = rows if Y is None else as_rows(Y, kernel)
    if rows.shape[1] != others.shape[1]:
        raise EdgeNsvmError(f"X has {rows.shape[1]} columns, but Y has {others.shape[1]}")
    return gram(rows, others, kernel, gamma)


def gram(rows: Rows, others: Rows, kernel: str, gamma: float = 1.0) -> Array:
    """`kernel_matrix` of rows that are normalised already."""
    spec, symmetric = KERNELS[kernel], others is rows
    if spec.rooted:
        rows, others = (with_values(part, np.sqrt(part.data)) for part in (rows, others))
    matrix = np.zeros((rows.shape[0], others.shape[0]), np.float32)
    for first in range(0, others.shape[0], LANES):
        block = others[first : first + LANES].toarray()
        last = first + len(block)
        sums = np.zeros((last if symmetric else len(matrix), LANES), np.float32)
        _loops.add_sums(spec.term, rows, lanes.pack(block.T)[0], sums)
        matrix[: len(sums), first:last] = sums[:, : len(block)]
    if symmetric:
        matrix = np.triu(matrix) + np.triu(matrix, 1).T
    return radial(matrix, gamma) if spec.radial else matrix


def radial(sums: Array, gamma: float) -> Array:
    """The RBF form of a kernel matrix: exp(k / γ), divided by its value on the diagonal."""
    return np.asarray(np.exp((sums - 1) / gamma))


def inner_kernel(kernel: str) -> str:
    """The kernel inside an RBF kernel's exponential. Any other kernel is its own."""
    return {"rbf-chi2": "chi2", "rbf-euclidean": "linear"}.get(kernel, kernel)


def typical_values(rows: Rows) -> Array:
    """The mean of each column's non-zero values, and never quite zero."""
    counts = np.bincount(rows.indices, minlength=rows.shape[1])
    return np.asarray(np.maximum(rows.sum(axis=0) / np.maximum(counts, 1), 1e-15), np.float32)
