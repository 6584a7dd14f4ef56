"""Solvers take histograms and their labels, and give one vector per class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.machine import Machine
from edge_nsvm.training.tasks.classify.solver.packed import AnyHistogram


@dataclass(frozen=True)
class Problem:
    histograms: Sequence[AnyHistogram]
    labels: NDArray[np.intp]
    classes: int
    bins: int
    augmentations: int = 1
    """How many of the histograms each photo gave."""
    blocks: tuple[int, ...] = ()
    """The first bin of each block of like words, where that is known."""
    trust: tuple[float, ...] = (1.0,)
    """How much each augmentation of a photo counts. A solver may ignore it."""
    soft_targets: NDArray[np.float32] | None = None
    """[histogram][class]: scores to reproduce, with margins at ±1. A solver may ignore them."""


Solver: TypeAlias = Callable[[Problem], Machine]
