"""From an `NSVM` of any kernel to a model that the device runs."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from edge_nsvm.models.machine import Machine
from edge_nsvm.models.model import Model
from edge_nsvm.training import train
from edge_nsvm.training.estimators.kernels import NSVM_KERNELS, check_choice
from edge_nsvm.training.estimators.lanes import Rows
from edge_nsvm.training.estimators.nsvm import NSVM
from edge_nsvm.training.tasks.classify.solver import Problem, Solver
from edge_nsvm.training.tasks.classify.solver.packed import AnyHistogram

MAX_DISTILLED_HISTOGRAMS = 6000
"""Distilling is quadratic. Past this, a kernel given by name is trained by Algorithm 1."""


def train_model(data: str | os.PathLike[str], kernel: str | NSVM, **options: Any) -> Model:
    """Learn from a folder of photos, on the product's features. `options` are those of `train`."""
    return train(data, kernel=solver_for(kernel), **options).model


def solver_for(kernel: str | NSVM) -> Solver:
    """A solver for `train`, from a kernel's name or an estimator to take the settings of."""
    check_choice("kernel", kernel if isinstance(kernel, str) else kernel.kernel, NSVM_KERNELS)
    return partial(_solve, kernel)


def _solve(kernel: str | NSVM, problem: Problem) -> Machine:
    solver = "distil" if len(problem.labels) <= MAX_DISTILLED_HISTOGRAMS else "algorithm1"
    estimator = NSVM(kernel, solver=solver) if isinstance(kernel, str) else clone(kernel)
    rows = as_matrix(problem.histograms, problem.bins)
    # As a matrix, so that two classes get a vector each, as the device expects.
    estimator.fit(rows, problem.labels[:, None] == np.arange(problem.classes))
    return Machine.rounded(
        estimator.kernel, estimator.coef_.T, estimator.intercept_, estimator.gamma
    )


def as_matrix(histograms: Sequence[AnyHistogram], bins: int) -> Rows:
    """The product's histograms as an estimator's X."""
    values = np.concatenate([histogram.values for histogram in histograms])
    columns = np.concatenate([histogram.bins for histogram in histograms])
    starts = np.cumsum([0, *(len(histogram.bins) for histogram in histograms)])
    return sparse.csr_array((values, columns, starts), (len(histograms), bins))
