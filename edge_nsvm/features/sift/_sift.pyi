import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels

def mix(planes: Pixels, matrix: NDArray[np.int32]) -> None: ...

class Describer:
    """One thread's scratch, for planes up to `widest` pixels wide."""

    def __init__(self, widest: int, least_norm: int) -> None: ...
    def describe(self, pixels: Pixels, descriptors: Pixels, part: int) -> int:
        """Fill one 128-byte part of [row][column][byte]. Gives the largest norm met."""

class Index:
    """Finds a near word through `guides` and their `shortlists`; without them, the nearest."""

    def __init__(
        self,
        words: Pixels,
        guides: Pixels | None = None,
        shortlists: NDArray[np.uint16] | None = None,
    ) -> None: ...
    def find(
        self, descriptors: Pixels, words: NDArray[np.uint16], scratch: NDArray[np.int32]
    ) -> None:
        """Bytes of a descriptor past the words' length are ignored."""
