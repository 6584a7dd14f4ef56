"""Fast evaluation of an additive-kernel SVM (Maji, Berg and Malik, 2008).

Such an SVM is a sum of one-dimensional functions, h_d(x) = Σ_i αy_i · k(s_id, x) over the support
vectors s. Both evaluators take dense float32 rows, normalised, and return Σ_d h_d(x_d).
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators import _loops
from edge_nsvm.training.estimators.base import OneAgainstRest
from edge_nsvm.training.estimators.kernels import (
    ADDITIVE_KERNELS,
    check_choice,
    check_count,
    check_positive,
    gram,
)
from edge_nsvm.training.estimators.lanes import Array, Rows
from edge_nsvm.training.estimators.svm import solve_precomputed

_TERMS: dict[str, Callable[[Array, Array], Array]] = {
    "intersection": np.minimum,
    "chi2": lambda s, x: 2 * s * x / (s + x),
    "hellinger": lambda s, x: np.sqrt(s * x),
    "jensen-shannon": lambda s, x: (xlogy(s + x, s + x) - xlogy(s, s) - xlogy(x, x)) / np.log(4),
}
# Only intersection is flat past the largest support value. The others' tables reach further.
_REACH = 4
_VALUES_AT_ONCE = 1 << 24


def functions_at(support: Rows, coefficients: Array, kernel: str, points: Array) -> Array:
    """h_d(points[d]) as dimensions × problems, given αy as support vectors × problems."""
    terms = support.astype(np.float64)
    terms.eliminate_zeros()
    terms.data = _TERMS[kernel](terms.data, points[terms.indices])
    return np.asarray(terms.T @ coefficients)


@dataclass(frozen=True)
class Search:
    """Intersection, exactly: h_d(x) = Σ_{s ≤ x} αy·s + x · Σ_{s > x} αy, found by binary search."""

    starts: Array
    values: Array
    lines: Array

    @classmethod
    def of(cls, support: Rows, coefficients: Array) -> Self:
        columns = support.tocsc()
        starts, values = columns.indptr.astype(np.int64), columns.data.copy()
        lines = np.zeros((len(values) + support.shape[1], coefficients.shape[1], 2), np.float32)
        for d in np.flatnonzero(np.diff(starts)):
            first, end = starts[d : d + 2]
            order = first + np.argsort(values[first:end])
            values[first:end], weights = values[order], coefficients[columns.indices[order]]
            lines[first + d + 1 : end + d + 1, :, 0] = (weights * values[first:end, None]).cumsum(0)
            lines[first + d : end + d, :, 1] = weights[::-1].cumsum(0)[::-1]
        return cls(starts, values, lines)

    def __call__(self, rows: Array) -> Array:
        return _loops.sum_searches(rows, self.starts, self.values, self.lines)


@dataclass(frozen=True)
class Tables:
    """Each h_d as constant or linear pieces, flat past the last knot.

    Knots are evenly spaced in √x: most of a histogram's values are small, and h_d bends most there.
    """

    scales: Array
    entries: Array
    """Problems × dimensions × knots × (a value, or an intercept and a slope)."""

    @classmethod
    def of(cls, support: Rows, coefficients: Array, kernel: str, bins: int, linear: bool) -> Self:
        tops = support.max(axis=0).toarray().ravel().astype(np.float64)
        tops = np.where(tops > 0, tops, 1) * (1 if kernel == "intersection" else _REACH)
        knots = np.outer(np.linspace(0, 1, bins + 1) ** 2, tops)
        heights = np.stack([functions_at(support, coefficients, kernel, at) for at in knots])
        parts = [heights]
        if linear:
            slopes = np.zeros_like(heights)
            slopes[:-1] = np.diff(heights, axis=0) / np.diff(knots, axis=0)[..., None]
            parts = [heights - slopes * knots[..., None], slopes]
        entries = np.stack(parts, axis=-1, dtype=np.float32).transpose(2, 1, 0, 3)
        return cls((bins / np.sqrt(tops)).astype(np.float32), np.ascontiguousarray(entries))

    def __call__(self, rows: Array) -> Array:
        return np.stack([_loops.sum_tables(rows, self.scales, each) for each in self.entries], 1)


@dataclass(repr=False, eq=False)
class FastAdditiveSVM(OneAgainstRest):
    """Trains as `KernelSVM` does, and scores in a time that hardly depends on the support vectors.

    `evaluation` is "search" (exact; intersection only), or a "constant" or "linear" table of
    `bins` pieces.
    """

    kernel: str = "intersection"
    _: KW_ONLY
    C: float = 10.0
    evaluation: str = "linear"
    bins: int = 32

    def _check_parameters(self) -> None:
        check_choice("kernel", self.kernel, ADDITIVE_KERNELS)
        check_choice("evaluation", self.evaluation, ("search", "constant", "linear"))
        check_positive(C=self.C)
        check_count(bins=self.bins)
        if self.evaluation == "search" and self.kernel != "intersection":
            raise EdgeNsvmError(f"only intersection can be searched; use a table for {self.kernel}")

    def _fit(self, rows: Rows, signs: Array) -> None:
        matrix = gram(rows, rows, self.kernel)
        coefficients, self.intercept_ = solve_precomputed(matrix, signs, self.C)
        used = np.flatnonzero(coefficients.any(axis=1))
        machine = rows[used], coefficients[used]
        self.functions_: Search | Tables = (
            Search.of(*machine)
            if self.evaluation == "search"
            else Tables.of(*machine, self.kernel, self.bins, self.evaluation == "linear")
        )

    def _score(self, rows: Rows) -> Array:
        count = max(1, _VALUES_AT_ONCE // rows.shape[1])
        firsts = range(0, rows.shape[0], count)
        parts = [self.functions_(rows[first : first + count].toarray()) for first in firsts]
        return np.asarray(np.concatenate(parts) + self.intercept_)
