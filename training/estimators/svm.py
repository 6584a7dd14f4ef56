"""The baselines, solved by scikit-learn: kernel SVM, linear SVM, and explicit χ² maps."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.svm import SVC, LinearSVC

from edge_nsvm.training.estimators.base import OneAgainstRest
from edge_nsvm.training.estimators.kernels import KERNELS, check_choice, check_positive, gram
from edge_nsvm.training.estimators.lanes import Array, Rows

_ROWS_AT_ONCE = 2048
# A sampler has its own interval up to three steps. With four, 0.45 keeps k(x, x) within 1%.
_INTERVALS = {1: 0.8, 2: 0.5, 3: 0.4, 4: 0.45}


def solve_precomputed(matrix: Array, signs: Array, cost: float) -> tuple[Array, Array]:
    """Each problem's αy (rows × problems) and bias, from a training kernel matrix."""
    matrix = np.asarray(matrix, np.float64)
    coefficients, biases = np.zeros(signs.shape), np.zeros(signs.shape[1])
    for problem, column in enumerate(signs.T):
        kept = np.flatnonzero(column)
        part = matrix if len(kept) == len(matrix) else matrix[np.ix_(kept, kept)]
        machine = SVC(kernel="precomputed", C=cost).fit(part, column[kept])
        coefficients[kept[machine.support_], problem] = machine.dual_coef_[0]
        biases[problem] = machine.intercept_[0]
    return coefficients, biases


@dataclass(repr=False, eq=False)
class KernelSVM(OneAgainstRest):
    """The exact SVM, for any of `KERNELS`. Scoring visits every support vector."""

    kernel: str = "rbf-chi2"
    _: KW_ONLY
    C: float = 10.0
    gamma: float = 1.0

    def _check_parameters(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_positive(C=self.C, gamma=self.gamma)

    def _fit(self, rows: Rows, signs: Array) -> None:
        matrix = gram(rows, rows, self.kernel, self.gamma)
        coefficients, self.intercept_ = solve_precomputed(matrix, signs, self.C)
        self.support_ = np.flatnonzero(coefficients.any(axis=1))
        self.support_vectors_ = rows[self.support_]
        self.dual_coef_ = coefficients[self.support_].T

    def _score(self, rows: Rows) -> Array:
        parts = [
            gram(rows[at : at + _ROWS_AT_ONCE], self.support_vectors_, self.kernel, self.gamma)
            @ self.dual_coef_.T
            for at in range(0, rows.shape[0], _ROWS_AT_ONCE)
        ]
        return np.asarray(np.concatenate(parts) + self.intercept_)


@dataclass(repr=False, eq=False, kw_only=True)
class LinearSVM(OneAgainstRest):
    """LIBLINEAR's hinge-loss SVM on ℓ2-normalised rows, which may be negative."""

    kernel = "linear"

    C: float = 10.0
    tol: float = 0.1
    random_state: Any = 0

    def _check_parameters(self) -> None:
        check_positive(C=self.C, tol=self.tol)

    def _mapped(self, rows: Rows) -> Rows:
        return rows

    def _fit(self, rows: Rows, signs: Array) -> None:
        features = self._mapped(rows).astype(np.float64)
        self.coef_ = np.zeros((signs.shape[1], features.shape[1]), np.float32)
        self.intercept_ = np.zeros(signs.shape[1])
        machine = LinearSVC(loss="hinge", C=self.C, tol=self.tol, random_state=self.random_state)
        for problem, column in enumerate(signs.T):
            machine.fit(features if column.all() else features[column != 0], column[column != 0])
            self.coef_[problem], self.intercept_[problem] = machine.coef_[0], machine.intercept_[0]

    def _score(self, rows: Rows) -> Array:
        return np.asarray(self._mapped(rows) @ self.coef_.T + self.intercept_)


@dataclass(repr=False, eq=False, kw_only=True)
class ExplicitMapSVM(LinearSVM):
    """A linear SVM on Vedaldi and Zisserman's χ² map: 2 · steps − 1 values per dimension."""

    kernel = "chi2"

    steps: int = 4

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("steps", self.steps, _INTERVALS)

    def sampler(self) -> Any:
        """The map that `coef_` applies to, for ℓ1-normalised rows."""
        return AdditiveChi2Sampler(sample_steps=self.steps, sample_interval=_INTERVALS[self.steps])

    def _mapped(self, rows: Rows) -> Rows:
        return sparse.csr_array(self.sampler().fit_transform(rows))
