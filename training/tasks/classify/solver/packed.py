"""Histograms at two bytes a bin, since they are most of training's memory.

`c/solver.h` has the format. A value keeps six significant bits, so its square root, which the
solver learns from, is within 0.8%.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.training.tasks.classify.solver._passes import pack_row, unpack_row


@dataclass(frozen=True, slots=True, eq=False)
class PackedHistogram:
    codes: NDArray[np.uint16]

    def unpacked(self) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
        return unpack_row(self.codes)

    @property
    def bins(self) -> NDArray[np.uint32]:
        return unpack_row(self.codes)[0]

    @property
    def values(self) -> NDArray[np.float32]:
        return unpack_row(self.codes)[1]


AnyHistogram: TypeAlias = SparseHistogram | PackedHistogram


def pack(histogram: SparseHistogram) -> PackedHistogram:
    return PackedHistogram(pack_row(histogram.bins, histogram.values))
