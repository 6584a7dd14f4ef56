"""A Hellinger SVM, solved in the dual by coordinate descent: linear in the number of photos."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.training.tasks.classify.solver._passes import LANES, Rows

Floats: TypeAlias = NDArray[np.float32]

MAX_PASSES = 40


@dataclass(frozen=True)
class DualKernel:
    """The kernel of `c/solver.h`, scaled so that the rows' mean variance is 1."""

    prior: Floats
    mean: Floats
    along: Floats
    diagonal: Floats
    ridge: Floats
    constant: float

    @classmethod
    def of(
        cls, rows: Rows, moments: NDArray[np.float64], prior: Floats, ridge: Floats
    ) -> "DualKernel":
        mean = moments[:, 1] / rows.count
        variance = float(prior @ (moments[:, 2] / rows.count - mean**2))
        # The floor keeps float32 sound where all the photos are alike.
        prior = prior / np.float32(max(variance, 0.02))
        along, norms = rows.row_moments((prior * mean).astype(np.float32), prior).T.copy()
        constant = 1 + float(prior @ mean**2)
        diagonal = norms - 2 * along + np.float32(constant)
        return cls(prior, mean.astype(np.float32), along, diagonal, ridge, constant)


@dataclass(frozen=True)
class DualState:
    """What the passes change, for `LANES` classes at once."""

    targets: Floats
    hinged: bool
    alphas: Floats
    roots: Floats
    totals: Floats


def solve_dual(
    rows: Rows, kernel: DualKernel, targets: Floats, tolerance: float, hinged: bool = True
) -> tuple[Floats, Floats]:
    """`a` and `b` of f(x) = a·√x + b, to a root-mean-square error in margins of 1.

    Unless `hinged`, the targets are any real numbers, under a squared loss on both sides.
    """
    # Aligned, so that no bin's lanes straddle two lines of the CPU's cache.
    room, totals = np.zeros((rows.bins + 1) * LANES, np.float32), np.zeros((2, LANES), np.float32)
    roots = room[-room.ctypes.data // 4 % LANES :][: rows.bins * LANES].reshape(-1, LANES)
    state = DualState(targets, hinged, np.zeros_like(targets), roots, totals)
    random = np.random.default_rng(0)
    for _ in range(MAX_PASSES):
        order = random.permutation(rows.count).astype(np.int32)
        if rows.dual_pass(kernel, state, order) < tolerance**2:
            break
    slopes = roots - (kernel.prior * kernel.mean)[:, None] * totals[0]
    return slopes, totals[0] * np.float32(kernel.constant) - totals[1]
