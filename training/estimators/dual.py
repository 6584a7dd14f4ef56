"""Linear SVMs by dual coordinate descent, sixteen classes in each pass over the rows.

LIBLINEAR solves the same problem a class at a time, which is several times slower on splines.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from edge_nsvm.training.estimators import _loops, lanes
from edge_nsvm.training.estimators.kernels import with_values
from edge_nsvm.training.estimators.lanes import Array, Rows

_MAX_EPOCHS = 1000


def solve_linear(
    rows: Rows, signs: Array, cost: float, tolerance: float, random: np.random.RandomState
) -> tuple[Array, Array]:
    """Minimise ½‖w‖² + ½b² + cost · Σ hinge. Returns w (dimensions × problems) and b."""
    problems = signs.shape[1]
    squares = with_values(rows, rows.data**2).sum(axis=1)
    weights, biases = lanes.zeros(rows.shape[1], problems), lanes.zeros(1, problems)
    for y, w, b in zip(lanes.pack(signs), weights, biases, strict=True):
        alphas = np.zeros_like(y)
        for _ in range(_MAX_EPOCHS):
            order = random.permutation(len(y)).astype(np.int32)
            if _loops.dual_epoch(rows, order, y, squares, cost, alphas, w, b) < tolerance:
                break
        else:
            message = f"no convergence in {_MAX_EPOCHS} epochs: lower C or raise tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return lanes.unpack(weights, problems), lanes.unpack(biases, problems)[0]
