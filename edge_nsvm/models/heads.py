"""The tables of the locate and anomaly heads. `head_tables.c` checks their ranges."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine.tables import Tables, named

INPUTS = 12
FILTERS = 16
EVEN_ODDS = 64
"""An output is this plus 8 × the logit, held to 0 … 127."""
MAX_COUNTED = 96
MAX_RADIUS = 64
NOTHING = "nothing"
GOOD, ANOMALOUS = "good", "anomalous"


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


@dataclass(frozen=True, eq=False)
class Locator:
    task: ClassVar[str] = "locate"

    network: Network
    peaks: NDArray[np.int32]
    """For each class: the least output, and the radii across and down in which it must be the
    highest, in positions."""
    photo_pixels: int
    """The usual size of a training photo, which tells whether they were frames or zones."""

    def check(self, classes: int) -> None:
        self.network.check(classes - 1)
        require_array("the peaks", self.peaks, np.int32, (classes - 1, 3))
        require_range("a photo's pixels", self.photo_pixels, 1, 1 << 30)

    def tables(self) -> Tables:
        own = named("head", kind=1, peaks=self.peaks, photo_pixels=self.photo_pixels)
        return own | self.network.tables()


@dataclass(frozen=True, eq=False)
class Inspector:
    """A place's score is a weighted sum of the network's output and its distance from `means`."""

    task: ClassVar[str] = "anomaly"

    network: Network
    brightness: int
    """Every picture is brought to this mean luma, in sixteenths."""
    means: NDArray[np.uint8]
    """[row][column][input]: twice the mean of 2 × 2 cells of the good photos."""
    gains: NDArray[np.uint8]
    """256 over the standard deviation of the same."""
    knee: int
    """Below this the network's output counts a quarter. A missing piece can look flawless to it,
    and that must not outweigh the distance."""
    network_weight: int
    place_weight: int
    limit: int
    margin: int
    """How far the median good photo scores below the limit."""
    false_alarms: float
    """The share of good photos that the limit was set for."""

    def check(self, classes: int) -> None:
        require_range("the number of classes", classes, 2, 2)
        self.network.check(1)
        for table in (self.means, self.gains):
            require_array("the places", table, np.uint8, (*self.means.shape[:2], INPUTS))
        for name in ("brightness", "knee", "network_weight", "place_weight", "limit", "margin"):
            require_range(name, getattr(self, name), 0, 1 << 30)

    def tables(self) -> Tables:
        rows, columns = self.means.shape[:2]
        own = {**vars(self), "network": None, "false_alarms": None}
        return named("head", kind=2, rows=rows, columns=columns, **own) | self.network.tables()


Head: TypeAlias = Locator | Inspector
