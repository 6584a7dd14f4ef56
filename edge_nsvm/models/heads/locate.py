"""The head that finds and counts objects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import Engine
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.models.heads import Head
from edge_nsvm.models.heads.network import EVEN_ODDS, NETWORK, Network
from edge_nsvm.models.result import Detection, Result
from edge_nsvm.models.schema import TENSOR

MAX_RADIUS = 64
MAX_UNIT = 1 << 22
FAINTEST, LEEWAY = 41, 6
"""As the engine has them. `heads/peaks.c` describes their use."""
PICTURES = {"frames": "whole frames", "zones": "pictures of zones"}
NOTHING = "nothing"
"""The last class, which is the label of a picture with no object."""


def chance(output: float) -> float:
    return 1 / (1 + math.exp((EVEN_ODDS - output) / 8))


@dataclass(frozen=True, eq=False)
class Locator(Head):
    task = "locate"
    stored: ClassVar = {
        "network": NETWORK,
        "peaks": TENSOR,
        "photo_pixels": int,
        "units": TENSOR,
        "taught_on": str,
    }
    validation_text = "{:.2f} mean F1"

    network: Network
    peaks: NDArray[np.int32]
    """For each class: the least output, and the radii across and down in which it must be the
    highest, in positions."""
    photo_pixels: int = 0
    """Format 3 has this in place of `taught_on`: the usual size of a training photo. A zone of
    about that size is taken for what was taught."""
    units: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each class, the mass of one object. With 0, or with no units, its objects are peaks."""
    taught_on: str = "frames"
    """A key of `PICTURES`."""

    @property
    def sees_whole_frames(self) -> bool:
        return self.taught_on == "frames" and not self.photo_pixels

    def check(self, classes: int, features: FeatureSettings) -> None:
        self.network.check(classes - 1)
        require_array("the peaks", self.peaks, np.int32, (classes - 1, 3))
        require_array("the units", self.units, np.int32, (self.units.size and classes - 1,))
        require_range("a photo's pixels", self.photo_pixels, 0, 1 << 30)
        if self.taught_on not in PICTURES:
            raise EdgeNsvmError(f"a model cannot be taught on '{self.taught_on}'")

    def tables(self) -> Tables:
        own = {"peaks": self.peaks, "units": self.units, "photo_pixels": self.photo_pixels}
        zones = int(self.taught_on == "zones")
        return named("head", kind=1, taught_zones=zones, **own) | self.network.tables()

    def result(self, engine: Engine, classes: tuple[str, ...]) -> Result:
        objects, counts = engine.objects(classes)
        return Result(*engine.verdict(classes), tuple(starmap(Detection, objects)), counts)

    def counted(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        return classes[:-1]

    def facts(self, classes: tuple[str, ...], features: FeatureSettings) -> dict[str, Any]:
        least = map(chance, self.peaks[:, 0].clip(0).tolist())
        return {
            "window_pixels": self.network.window,
            "thresholds": dict(zip(self.counted(classes), least, strict=True)),
            "summed": [classes[label] for label in np.flatnonzero(self.units).tolist()],
            "taught_on": None if self.photo_pixels else self.taught_on,
        }

    def lines(self, facts: Mapping[str, Any]) -> dict[str, str]:
        thresholds = (
            f"{name} {'about ' * (name in facts['summed'])}{least:.2f}"
            for name, least in facts["thresholds"].items()
        )
        return {
            "window": f"{self.network.window} pixels",
            "thresholds": ", ".join(thresholds),
            "taught on": PICTURES.get(facts["taught_on"], "not stored: train again to use zones"),
        }
