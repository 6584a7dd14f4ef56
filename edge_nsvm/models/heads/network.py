"""The small network on the cells. The engine checks its values' ranges as it reads them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.models.schema import TENSOR, Record, all_of

INPUTS = 12
FILTERS = 16
EVEN_ODDS = 64
"""An output is this plus 8 × the logit, held to 0 … 127."""
MAX_COUNTED = 96


@dataclass(frozen=True, eq=False)
class Network:
    """A layer on 2 × 2 cells, a 3 × 3 layer for each dilation, and one for each 16 outputs."""

    dilations: NDArray[np.int32]
    weights: NDArray[np.int8]
    """[group of 4 inputs][filter][4], layer after layer."""
    biases: NDArray[np.int32]
    """[layer][filter]"""
    shifts: NDArray[np.int32]
    """The low bits that each layer drops from its sums."""

    @property
    def window(self) -> int:
        """The side of what one position sees, in pixels at the working size."""
        return 16 * int(self.dilations.sum()) + 14

    def check(self, outputs: int) -> None:
        require_range("the number of classes to find", outputs, 1, MAX_COUNTED)
        hidden, blocks = self.dilations.size, -(-outputs // FILTERS)
        groups = INPUTS + (9 * hidden + blocks) * FILTERS // 4
        require_array("the dilations", self.dilations, np.int32, (hidden,))
        require_array("the network's weights", self.weights, np.int8, (groups, FILTERS, 4))
        require_array("the network's biases", self.biases, np.int32, (1 + hidden + blocks, FILTERS))
        require_array("the network's shifts", self.shifts, np.int32, (1 + hidden + blocks,))

    def tables(self) -> Tables:
        return named("head.network", **vars(self))


NETWORK = Record(f"{__name__}:Network", all_of(TENSOR, "dilations weights biases shifts"))
