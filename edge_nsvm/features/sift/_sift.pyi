import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine._engine import Workers
from edge_nsvm.pictures.frames import Pixels

class Describer:
    """One thread's scratch, for planes up to `widest` pixels wide."""

    def __init__(self, workers: Workers, widest: int, least_norm: int) -> None: ...
    def mix(self, planes: Pixels, matrix: NDArray[np.int32]) -> None: ...
    def describe(self, pixels: Pixels, descriptors: Pixels, part: int) -> int:
        """Fill one 128-byte part of [row][column][byte]. Gives the largest norm met."""

class Index:
    """Finds a near word through `guides` and their `shortlists`; without them, the nearest."""

    def __init__(
        self,
        workers: Workers,
        words: Pixels,
        guides: Pixels | None = None,
        shortlists: NDArray[np.uint16] | None = None,
    ) -> None: ...
    def find(
        self, descriptors: Pixels, words: NDArray[np.uint16], scratch: NDArray[np.int32]
    ) -> None:
        """Bytes of a descriptor past the words' length are ignored."""

def sum_by_word(
    descriptors: Pixels, words: NDArray[np.uint16], count: int
) -> NDArray[np.uint32]: ...
