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
from edge_nsvm.models.heads.network import INPUTS, NETWORK, Network
from edge_nsvm.models.result import Result
from edge_nsvm.models.schema import TENSOR, all_of

GOOD, ANOMALOUS = "good", "anomalous"


@dataclass(frozen=True, eq=False)
class Inspector(Head):
    """A place's score is a weighted sum of the network's output and its distance from `means`."""

    task = "anomaly"
    stored: ClassVar = {
        "network": NETWORK,
        **all_of(TENSOR, "means gains"),
        **all_of(int, "brightness knee network_weight place_weight limit margin"),
        "false_alarms": float,
    }
    validation_text = "{:.1%} of held-out good photos passed"
    heat_text = "Orange marks what is unlike the good photos."
    alarm = ANOMALOUS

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

    def check(self, classes: int, features: FeatureSettings) -> None:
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

    def result(self, engine: Engine, classes: tuple[str, ...]) -> Result:
        return Result(*engine.verdict(classes), anomaly=engine.anomaly)

    def facts(self, classes: tuple[str, ...], features: FeatureSettings) -> dict[str, Any]:
        return {"window_pixels": self.network.window, "false_alarms": self.false_alarms}

    def lines(self, facts: Mapping[str, Any]) -> dict[str, str]:
        return {
            "window": f"{self.network.window} pixels",
            "limit": f"set for {100 * self.false_alarms:g}% false alarms",
        }
