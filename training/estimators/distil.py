"""An nSVM fitted to reproduce the exact kernel SVM's scores on the training rows.

The published regulariser is ‖w‖₁, which favours a few large weights. A kernel SVM spreads its
weight over every dimension, and generalises better from few images. So the weights start from the
SVM's own functions, each read at its dimension's typical value: w_d ∝ h_d(typical_d). Conjugate
gradients then minimise eᵀK⁻¹e, where e is the error in the scores and K the kernel matrix. That is
the squared norm of the smallest function that would mend the error.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from edge_nsvm.training.estimators import _loops
from edge_nsvm.training.estimators.additive import functions_at
from edge_nsvm.training.estimators.kernels import inner_kernel, radial, typical_values
from edge_nsvm.training.estimators.lanes import Array, Rows
from edge_nsvm.training.estimators.primal import Primal
from edge_nsvm.training.estimators.svm import solve_precomputed

# The root mean square of w_d / typical_d in sparse rows. Far below it a term only tells whether x
# is zero, and far above it the term is linear. From cross-validation on training splits.
_WEIGHT_SIZE = {_loops.CHI2: 0.5, _loops.INTERSECTION: 0.35}
# Past this share of non-zero values, being zero tells less and less, so the size grows with it.
_SPARSE = 0.25
# A product has no scale of its own. This one keeps the exponential nearly straight.
_EXPONENT_SIZE = 0.05
_RIDGE = 0.02
_STEPS = 8
_NUDGE = 0.01


def distil(
    primal: Primal, rows: Rows, signs: Array, cost: float, sums: Array
) -> tuple[Array, Array]:
    """Weights and biases. `sums` is the rows' kernel matrix before any exponential."""
    matrix = radial(sums, primal.gamma) if primal.spec.radial else sums
    coefficients, intercepts = solve_precomputed(matrix, signs, cost)
    teacher = matrix @ coefficients + intercepts
    factor = cho_factor(_centred(_centred(sums.astype(np.float64)).T) + _RIDGE * np.eye(len(sums)))

    def whitened(scores: Array) -> Array:
        return np.asarray(cho_solve(factor, _centred(scores)))

    weights, metric = _start(primal, rows, coefficients)
    scores = primal.similarity(rows, weights)
    # One unit for every class, so that their scores can be compared.
    along = whitened(teacher)
    unit = float(abs(_ratio(_dot(along, scores).sum(), _dot(along, teacher).sum())))
    pull = whitened(unit * teacher - scores)
    direction = previous = np.zeros_like(weights)
    trust = np.ones(signs.shape[1])
    for _ in range(_STEPS):
        errors = unit * teacher - scores
        descent = primal.gradient(rows, weights, pull)
        # Polak and Ribière's rule, then a Gauss-Newton step along the direction.
        keep = _ratio(_dot(descent - previous, descent * metric), _dot(previous, previous * metric))
        direction, previous = descent * metric + np.maximum(keep, 0) * direction, descent
        nudge = direction * _NUDGE * np.sqrt(_ratio(*(_dot(v, v) for v in (weights, direction))))
        change = primal.similarity(rows, weights + nudge) - scores
        step = _ratio(_dot(change, pull), _dot(change, whitened(change)))
        trial = weights + nudge * (trust * step)
        trial_scores = primal.similarity(rows, trial)
        trial_pull = whitened(unit * teacher - trial_scores)
        better = _dot(trial_pull, unit * teacher - trial_scores) < _dot(pull, errors)
        weights, scores = np.where(better, trial, weights), np.where(better, trial_scores, scores)
        pull, trust = np.where(better, trial_pull, pull), np.where(better, 1, trust / 4)
    return weights.astype(np.float32), (unit * teacher - scores).mean(axis=0)


def _start(primal: Primal, rows: Rows, coefficients: Array) -> tuple[Array, Array]:
    """The first weights, and how freely each dimension's weight may move."""
    if not primal.spec.histogram:
        weights = rows.T @ coefficients
        size = _rms(_centred(rows @ weights))
        return weights * (_EXPONENT_SIZE * primal.gamma / size), np.ones((1, 1))
    typical = typical_values(rows)
    weights = functions_at(rows, coefficients, inner_kernel(primal.kernel), typical)
    used, metric = weights.any(axis=1), typical[:, None]
    density = rows.nnz / rows.shape[0] / rows.shape[1]
    size = _WEIGHT_SIZE[primal.spec.term] * max(1, density / _SPARSE)
    return weights * (size / _rms(weights[used] / metric[used])), metric


def _centred(values: Array) -> Array:
    return np.asarray(values - values.mean(axis=0))


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second, dtype=np.float64))


def _ratio(top: Array, bottom: Array) -> Array:
    """0 where there is nothing to measure, as when all rows are alike."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.square(values).sum() / max(values.size, 1))) or 1.0
