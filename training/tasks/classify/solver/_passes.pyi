from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.training.tasks.classify.solver.dual import DualKernel, DualState
from edge_nsvm.training.tasks.classify.solver.packed import AnyHistogram

LANES: int

def pack_row(bins: NDArray[np.uint32], values: NDArray[np.float32]) -> NDArray[np.uint16]: ...
def unpack_row(codes: NDArray[np.uint16]) -> tuple[NDArray[np.uint32], NDArray[np.float32]]: ...

class Rows:
    """Histograms, read in place if they are packed. `c/solver.h` describes each pass."""

    count: int
    bins: int
    def __init__(self, histograms: Iterable[AnyHistogram], bins: int) -> None: ...
    def bin_moments(self) -> NDArray[np.float64]: ...
    def row_moments(
        self, first: NDArray[np.float32], second: NDArray[np.float32]
    ) -> NDArray[np.float32]: ...
    def trial_moments(self, trials: NDArray[np.float32]) -> NDArray[np.float32]: ...
    def scores(
        self, weights: NDArray[np.float32], roots: NDArray[np.float32]
    ) -> NDArray[np.float32]: ...
    def dual_pass(
        self, kernel: DualKernel, state: DualState, order: NDArray[np.int32]
    ) -> float: ...
