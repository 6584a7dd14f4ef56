"""The head that finds and counts objects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine._engine import Engine
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.models.heads import Head
from edge_nsvm.models.heads.network import EVEN_ODDS, NETWORK, Network
from edge_nsvm.models.result import Detection, Result
from edge_nsvm.models.schema import TENSOR

MAX_RADIUS = 64
NOTHING = "nothing"
"""The last class, which is the label of a picture with no object."""


@dataclass(frozen=True, eq=False)
class Locator(Head):
    task = "locate"
    stored: ClassVar = {"network": NETWORK, "peaks": TENSOR, "photo_pixels": int}
    validation_text = "{:.2f} mean F1"
    heat_text = "Orange marks what looks like an object."

    network: Network
    peaks: NDArray[np.int32]
    """For each class: the least output, and the radii across and down in which it must be the
    highest, in positions."""
    photo_pixels: int
    """The usual size of a training photo, which tells whether they were frames or zones."""

    def check(self, classes: int, features: FeatureSettings) -> None:
        self.network.check(classes - 1)
        require_array("the peaks", self.peaks, np.int32, (classes - 1, 3))
        require_range("a photo's pixels", self.photo_pixels, 1, 1 << 30)

    def tables(self) -> Tables:
        own = named("head", kind=1, peaks=self.peaks, photo_pixels=self.photo_pixels)
        return own | self.network.tables()

    def result(self, engine: Engine, classes: tuple[str, ...]) -> Result:
        objects, counts = engine.objects(classes)
        return Result(*engine.verdict(classes), tuple(starmap(Detection, objects)), counts)

    def counted(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        return classes[:-1]

    def facts(self, classes: tuple[str, ...], features: FeatureSettings) -> dict[str, Any]:
        least = [1 / (1 + math.exp((EVEN_ODDS - t) / 8)) for t in self.peaks[:, 0].clip(0).tolist()]
        thresholds = dict(zip(self.counted(classes), least, strict=True))
        return {"window_pixels": self.network.window, "thresholds": thresholds}

    def lines(self, facts: Mapping[str, Any]) -> dict[str, str]:
        return {
            "window": f"{self.network.window} pixels",
            "thresholds": ", ".join(f"{n} {t:.2f}" for n, t in facts["thresholds"].items()),
        }
