"""The non-linear SVM in input space (Sharma, Jurie and Pérez, 2014)."""

from collections import deque
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators.algorithm1 import default_rate, descend
from edge_nsvm.training.estimators.base import OneAgainstRest
from edge_nsvm.training.estimators.distil import distil
from edge_nsvm.training.estimators.kernels import (
    NSVM_KERNELS,
    check_choice,
    check_count,
    check_positive,
    gram,
    inner_kernel,
)
from edge_nsvm.training.estimators.lanes import Array, Rows
from edge_nsvm.training.estimators.primal import Primal


@dataclass(repr=False, eq=False)
class NSVM(OneAgainstRest):
    """Scores k(w, x) + b, with one signed vector w for each class.

    Parameters
    ----------
    kernel : "intersection", "chi2", "rbf-chi2" or "rbf-euclidean"
    solver : "distil" copies the exact kernel SVM of cost `C`, in time and memory quadratic in the
        rows. "algorithm1" is the published descent, which is linear in them.
    gamma : the RBF kernels' width.
    regularisation, margin, rate, epochs, random_state : Algorithm 1's λ (0 turns the regulariser
        off), m, r (by default, set from the rows' density), number of passes, and shuffling.

    Attributes
    ----------
    coef_, intercept_ : w (classes × dimensions) and b. Two exclusive classes share one row.
    """

    kernel: str = "rbf-chi2"
    _: KW_ONLY
    solver: str = "distil"
    gamma: float = 1.0
    C: float = 10.0
    regularisation: float = 1e-4
    margin: float = 0.05
    rate: float | None = None
    epochs: int = 100
    random_state: Any = 0

    def _check_parameters(self) -> None:
        check_choice("kernel", self.kernel, NSVM_KERNELS)
        check_choice("solver", self.solver, ("distil", "algorithm1"))
        check_positive(gamma=self.gamma, C=self.C, margin=self.margin)
        check_count(epochs=self.epochs)
        if self.regularisation != 0:
            check_positive(regularisation=self.regularisation)
        if self.rate is not None:
            check_positive(rate=self.rate)

    def _primal(self) -> Primal:
        return Primal(self.kernel, self.gamma, self.regularisation, self.margin)

    def _fit(self, rows: Rows, signs: Array) -> None:
        primal = self._primal()
        if self.solver == "distil":
            sums = gram(rows, rows, inner_kernel(self.kernel))
            weights, biases = distil(primal, rows, signs, self.C, sums)
        else:
            rate = self.rate or default_rate(primal, rows)
            random = check_random_state(self.random_state)
            ((weights, biases),) = deque(descend(primal, rows, signs, rate, self.epochs, random), 1)
        if not np.isfinite(weights).all():
            raise EdgeNsvmError("the weights overflowed: lower rate, or raise gamma")
        self.coef_, self.intercept_ = weights.T.copy(), biases.astype(np.float64)

    def _score(self, rows: Rows) -> Array:
        return np.asarray(self._primal().similarity(rows, self.coef_.T) + self.intercept_)
