"""The nSVM's further vectors, for classes that layout tells apart, and that have several looks.

They are a reduced set: each stands for many training photos, and spans only the histogram's layout
block. That block holds square roots, so their kernel is the RBF-Hellinger.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.features.fast import LAYOUT_BINS

MAX_LOOKS = 4096


@dataclass(frozen=True, eq=False)
class Looks:
    """A class's score is `word_share` × the words', plus its bias, plus the sum over the vectors
    of weight × exp(−gamma × the squared distance from the frame's layout)."""

    vectors: NDArray[np.uint8]
    """[look][bin]."""
    weights: NDArray[np.float32]
    """[look][class]."""
    biases: NDArray[np.float32]
    gamma: float
    word_share: float

    def __post_init__(self) -> None:
        count, classes = len(self.vectors), self.biases.size
        require_range("the number of looks", count, 1, MAX_LOOKS)
        require_array("the looks' vectors", self.vectors, np.uint8, (count, LAYOUT_BINS))
        require_array("the looks' weights", self.weights, np.float32, (count, classes))
        require_array("the looks' biases", self.biases, np.float32, (classes,))
        require_range("the looks' largest weight", float(abs(self.weights).max()), 0, 1e12)
        require_range("the looks' gamma", self.gamma, 0, 1)
        require_range("the words' share", self.word_share, 0, 1)

    def novelty_factor(self, nearest: NDArray[np.floating]) -> NDArray[np.floating]:
        """From the squared distance to the nearest vector. A familiar layout vouches for a frame
        of a strange colour or grain, the more so the less say the words have."""
        return self.gamma * nearest + self.word_share**3

    def tables(self) -> Tables:
        scalars = {"gamma": float(self.gamma), "word_share": float(self.word_share)}
        return named("looks", **vars(self) | scalars)


LAYOUT_ONLY = named("looks", vectors=np.zeros((1, LAYOUT_BINS), np.uint8))
"""The least tables with which the engine works out a frame's layout."""
