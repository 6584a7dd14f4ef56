"""The head that finds defects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine._engine import Engine
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.models.heads import Head
from edge_nsvm.models.heads.network import FILTERS, INPUTS, NETWORK, Network
from edge_nsvm.models.result import Result
from edge_nsvm.models.schema import TENSOR, Maybe, Record, all_of

GOOD, ANOMALOUS = "good", "anomalous"
DISMISSED_CELLS, DISMISSED_PLACES = 10, 9
"""The sides of what a dismissed alarm remembers, and of the scores that it can lower."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """Finds a part on a plain background by its moments, and cuts out a window around it."""

    threshold: int
    """The grey levels by which the part differs from the picture's border."""
    turns: int
    """1 if the window follows the part's long axis, as well as its centre."""
    left: int
    top: int
    width: int
    height: int
    """From the part's centre, in 4096ths of the picture's longer side."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Each whitens the means of four parts of a window of 4 × 4 positions, wherever it lies."""

    terms: NDArray[np.int32]
    """For each: a part's height (1, 2 or 4), a knee, a weight, and each block's shift."""
    weights: NDArray[np.int8]
    """[Gaussian][block of outputs][group of 4 inputs][filter][4]"""
    biases: NDArray[np.int32]
    gains: NDArray[np.uint8]
    """[Gaussian][row][column], in 256ths: lower where good photos are often unusual."""


@dataclass(frozen=True, eq=False)
class Dismissed:
    """Places of good photos that would raise an alarm. They pass where they look the same."""

    terms: NDArray[np.int32]
    """For each: its top and left in 65536ths of the picture, and the squared distance to match."""
    cells: NDArray[np.uint8]
    ceilings: NDArray[np.int32]
    """The highest scores around it that are forgiven."""


def _maybe(name: str, kind: Any, keys: str) -> Maybe:
    return Maybe(Record(f"{__name__}:{name}", all_of(kind, keys)))


_NUMBERS = "brightness knee network_weight place_knee place_weight limit margin"


@dataclass(frozen=True, eq=False)
class Inspector(Head):
    """A place's score is a weighted sum of measures. Below its knee a measure counts a quarter:
    one that sees no fault must not outweigh another that does."""

    task = "anomaly"
    stored: ClassVar = {
        "network": NETWORK,
        **all_of(TENSOR, "means gains"),
        **all_of(int, _NUMBERS),
        "false_alarms": float,
        "alignment": _maybe("Alignment", int, "threshold turns left top width height"),
        "gaussians": _maybe("Gaussians", TENSOR, "terms weights biases gains"),
        "dismissed": _maybe("Dismissed", TENSOR, "terms cells ceilings"),
    }
    validation_text = "{:.1%} of held-out good photos passed"
    heat_text = "Orange marks what is unlike the good photos."
    alarm = ANOMALOUS

    network: Network
    """It learned made-up defects, and those of any bad photos."""
    brightness: int
    """Every picture is brought to this mean luma, in sixteenths."""
    means: NDArray[np.uint8]
    """[look][row][column][input]: twice the mean of 2 × 2 cells of some of the good photos. The
    nearest look counts at each place. With one look, that axis may be left out."""
    gains: NDArray[np.uint8]
    """[row][column][input]: 256 over the standard deviation of the same."""
    knee: int
    network_weight: int
    place_weight: int
    limit: int
    margin: int
    """How far the median good photo scores below the limit."""
    false_alarms: float
    """The share of good photos that the limit was set for."""
    place_knee: int = 0
    alignment: Alignment | None = None
    gaussians: Gaussians | None = None
    dismissed: Dismissed | None = None

    def check(self, classes: int, features: FeatureSettings) -> None:
        require_range("the number of classes", classes, 2, 2)
        self.network.check(1)
        grid = self.gains.shape[:2]
        require_array("the places", self.gains, np.uint8, (*grid, INPUTS))
        require_array("the looks", self.means, np.uint8, (*self.means.shape[:-3], *grid, INPUTS))
        for name in _NUMBERS.split():
            require_range(name, getattr(self, name), 0, 1 << 30)
        if gaussians := self.gaussians:
            shape = len(gaussians.terms), 4 * INPUTS // FILTERS, INPUTS, FILTERS, 4
            require_array("the Gaussians", gaussians.weights, np.int8, shape)

    def tables(self) -> Tables:
        rows, columns = self.gains.shape[:2]
        own = {name: getattr(self, name) for name in ("means", "gains", *_NUMBERS.split())}
        tables = named("head", kind=2, rows=rows, columns=columns, **own) | self.network.tables()
        for name in ("alignment", "gaussians", "dismissed"):
            if part := getattr(self, name):
                tables |= named(f"head.{name}", **vars(part))
        return tables

    def result(self, engine: Engine, classes: tuple[str, ...]) -> Result:
        return Result(*engine.verdict(classes), anomaly=engine.anomaly)

    def facts(self, classes: tuple[str, ...], features: FeatureSettings) -> dict[str, Any]:
        return {"window_pixels": self.network.window, "false_alarms": self.false_alarms}

    def lines(self, facts: Mapping[str, Any]) -> dict[str, str]:
        return {
            "window": f"{self.network.window} pixels",
            "limit": f"set for {100 * self.false_alarms:g}% false alarms",
        }
