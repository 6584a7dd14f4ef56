"""Additive classifiers trained directly on a spline basis (Maji and Berg, 2009).

Each h_d is a uniform B-spline with coefficients c and knots `step` apart, and the regulariser is
Σ_j (c_j − c_{j−1})² / step: a tridiagonal form. In the differences u_j = (c_j − c_{j−1}) / √step
that is plain ‖u‖², so a linear SVM solves it. With degree 1 it is ∫h′², the intersection kernel's
own norm, and the classifier tends to that kernel's SVM as the bins shrink.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators import _loops, lanes
from edge_nsvm.training.estimators.base import OneAgainstRest
from edge_nsvm.training.estimators.dual import solve_linear
from edge_nsvm.training.estimators.kernels import (
    MAX_ENTRIES,
    check_choice,
    check_count,
    check_positive,
    typical_values,
)
from edge_nsvm.training.estimators.lanes import Array, Rows

# Counts have long tails. Knots spread up to the largest would leave most values in the first bin.
_TOP_IN_MEANS = 4


@dataclass(repr=False, eq=False, kw_only=True)
class SplineSVM(OneAgainstRest):
    """Piecewise-linear (`degree=1`), quadratic or cubic functions of `bins` pieces each.

    h_d(0) = 0, so zeros cost nothing, and h_d is flat past `bins * steps_[d]`.
    """

    kernel = "intersection"

    degree: int = 1
    bins: int = 8
    C: float = 10.0
    tol: float = 0.1
    random_state: Any = 0

    def _check_parameters(self) -> None:
        check_choice("degree", self.degree, (1, 2, 3))
        check_positive(C=self.C, tol=self.tol)
        check_count(bins=self.bins)

    def _fit(self, rows: Rows, signs: Array) -> None:
        tops = np.minimum(_TOP_IN_MEANS * typical_values(rows), rows.max(axis=0).toarray().ravel())
        self.steps_ = (np.where(tops > 1e-15, tops, 1) / self.bins).astype(np.float32)
        random = check_random_state(self.random_state)
        self._differences, self.intercept_ = solve_linear(
            self._embedded(rows), signs, self.C, self.tol, random
        )

    @property
    def coef_(self) -> Array:
        """B-spline coefficients, problems × dimensions × (bins + degree), up to a constant each."""
        differences = self._differences.T.reshape(len(self.intercept_), len(self.steps_), -1)
        rises = differences * np.sqrt(self.steps_)[:, None]
        return np.pad(rises.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))

    def _score(self, rows: Rows) -> Array:
        sums = lanes.sums(_loops.PRODUCT, self._embedded(rows), lanes.pack(self._differences))
        return np.asarray(lanes.unpack(sums, len(self.intercept_)) + self.intercept_)

    def _embedded(self, rows: Rows) -> Rows:
        bins, degree = int(self.bins), int(self.degree)
        positions = np.minimum(rows.data / self.steps_[rows.indices], np.float32(bins))
        ends = np.zeros(rows.nnz + 1, np.int64)
        np.cumsum(np.ceil(positions).astype(np.int32) + (degree - 1), out=ends[1:])
        width = rows.shape[1] * (bins + degree - 1)
        if max(ends[-1], width) > MAX_ENTRIES:
            raise EdgeNsvmError(f"the encoding has more than {MAX_ENTRIES:,} values: lower bins")
        columns, values = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32)
        gains = np.sqrt(self.steps_)
        _loops.embed_splines(rows.indices, positions, gains, bins, degree, columns, values)
        starts = ends[rows.indptr].astype(np.int32)
        return sparse.csr_array((values, columns, starts), shape=(rows.shape[0], width))
