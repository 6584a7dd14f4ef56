"""The default solver: an RBF-χ² nSVM that behaves like a kernel SVM.

Descent on the nSVM's own objective is sensitive to its rate, and its ℓ1 regulariser keeps too few
weights for a few dozen photos. So this solves a Hellinger SVM, f(x) = Σ a·√x + b, which is convex.
Each a then becomes the weight w whose χ² term 2xw / (x + |w|) has the same slope against √x over
the training photos.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.machine import Machine
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.tasks.classify.solver import Problem
from edge_nsvm.training.tasks.classify.solver._passes import LANES, Rows
from edge_nsvm.training.tasks.classify.solver.dual import DualKernel, Floats, solve_dual

RIDGE = 0.13
"""Per augmentation of a photo, against a kernel whose mean variance is 1."""
LEVELLING = 0.6
"""0 leaves the bins of a block as they are; 1 gives them nearly equal variance."""
WEIGHT_SIZE = 1.0
"""The typical slope. Far below 1 a term only tells whether x is zero; far above, it is linear."""
TOLERANCE, QUICK_TOLERANCE = 0.04, 0.1
GAMMA = 16.0
"""The exponential is monotone, so γ moves no class's boundary. A wide kernel keeps the classes'
scores on one scale, which choosing the best of them needs."""

Kept = TypeVar("Kept")

_TRIALS = 3.0 ** np.arange(-4, LANES - 4)
"""The weights, as multiples of a bin's typical value, at which slopes are measured."""


def _levelled(problem: Problem, variances: NDArray[np.float64]) -> Floats:
    """How much each bin counts: steady ones more than restless. A block keeps its variance."""
    factors = np.ones(len(variances), np.float32)
    for start, stop in pairwise((*problem.blocks, len(variances))):
        own = variances[start:stop].clip(0) + 1e-12
        raised = (own + 0.1 * own.mean()) ** -LEVELLING
        factors[start:stop] = raised * own.sum() / (raised @ own)
    return factors


def _hellinger_svm(
    problem: Problem,
    rows: Rows,
    moments: NDArray[np.float64],
    tolerance: float,
    keep: Callable[[Floats, Floats], Kept],
) -> list[Kept]:
    """`keep(a, b)` for each `LANES` classes. Spare lanes repeat the last class."""
    # Each class weighs the same, however many photos it has.
    sizes = np.bincount(problem.labels)
    trust = np.resize(problem.trust, rows.count)
    ridge = RIDGE * problem.augmentations * sizes[problem.labels] / sizes.mean() / trust
    _, mean, mean_square = moments.T / rows.count
    prior = _levelled(problem, mean_square - mean**2)
    kernel = DualKernel.of(rows, moments, prior, ridge.astype(np.float32))

    def solve_lanes(first: int) -> Kept:
        lanes = np.minimum(np.arange(first, first + LANES), problem.classes - 1)
        targets = np.where(problem.labels[:, None] == lanes, 1, -1).astype(np.float32)
        if (soft := problem.soft_targets) is not None:
            targets[:] = soft[:, lanes]
        return keep(*solve_dual(rows, kernel, targets, tolerance, hinged=soft is None))

    with ThreadPoolExecutor(usable_cores()) as threads:
        return list(threads.map(solve_lanes, range(0, problem.classes, LANES)))


class _Conversion:
    """From a slope against √x to the weight that has it, bin by bin."""

    def __init__(self, rows: Rows, moments: NDArray[np.float64]) -> None:
        used, mean, mean_square = (moments / rows.count).T[..., None]
        self._typical = np.divide(mean_square, used, out=np.zeros_like(used), where=used > 0)
        terms, products = rows.trial_moments((self._typical * _TRIALS).astype(np.float32))
        # The small second parts stand for a little scatter, in bins that never varied.
        scatter = 1e-3 * mean_square
        covariance = (products - terms * mean) / rows.count + scatter * mean * 4 * (
            _TRIALS / (1 + _TRIALS)
        ) ** 2
        slopes = covariance / (mean_square - mean**2 + scatter + 1e-20)
        rising = np.maximum.accumulate(np.maximum(slopes, 1e-12), axis=1)
        self._log_slopes = np.log(rising).astype(np.float32)

    def weights(self, slopes: Floats) -> Floats:
        """Linear between the trials in logarithms, and proportional below the first."""
        wanted, known = np.log(abs(slopes) + np.float32(1e-20)), self._log_slopes
        steps = np.zeros_like(wanted)
        for k in range(LANES - 1):
            low, high = known[:, k, None], known[:, k + 1, None]
            steps += ((wanted - low) / (high - low + np.float32(1e-6))).clip(0, 1)
        ratio = np.exp(steps * np.float32(np.log(3)) + np.minimum(wanted - known[:, :1], 0))
        return np.asarray(np.copysign(ratio * self._typical * _TRIALS[0], slopes), np.float32)


def solve(problem: Problem) -> Machine:
    """Each `LANES` classes are rounded as they come, so no float32 matrix is ever whole."""
    rows = Rows(problem.histograms, problem.bins)
    moments = rows.bin_moments()
    solutions = _hellinger_svm(problem, rows, moments, TOLERANCE, lambda a, b: (a, b))
    conversion = _Conversion(rows, moments)
    squares = np.hstack([(slopes**2).sum(0) for slopes, _ in solutions])[: problem.classes]
    scale = WEIGHT_SIZE / max(float(squares.mean()) ** 0.5, 1e-3)
    gain = GAMMA / scale
    weights = np.empty((problem.bins, problem.classes), np.float16)
    scales, biases = np.empty(problem.classes, np.float32), np.empty(problem.classes)
    for first in range(0, problem.classes, LANES):
        (slopes, bias), lanes = solutions.pop(0), slice(first, first + LANES)
        exact = conversion.weights(slopes * np.float32(scale))
        chi2, linear = rows.scores(exact, slopes).astype(np.float64)
        offsets = (bias + linear.mean(0)) / gain - np.exp(chi2 / GAMMA).mean(0)
        part, count = Machine.rounded("rbf-chi2", exact, offsets, GAMMA, gain), len(scales[lanes])
        weights[:, lanes] = part.weights[:, :count]
        scales[lanes], biases[lanes] = part.scales[:count], part.biases[:count]
    return replace(part, weights=weights, scales=scales, biases=biases)


def quick_scores(problem: Problem, others: Rows) -> Floats:
    """The Hellinger SVM's scores of `others`: enough to compare settings by."""
    rows = Rows(problem.histograms, problem.bins)
    scores = _hellinger_svm(
        problem, rows, rows.bin_moments(), QUICK_TOLERANCE, lambda a, b: others.scores(a, a)[1] + b
    )
    return np.hstack(scores)[:, : problem.classes]
