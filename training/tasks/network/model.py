"""What both heads' training shares: reading photos as the engine does, and making the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.engine._engine import Engine
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.engine.tables import named
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.heads import Head
from edge_nsvm.models.heads.locate import NOTHING, Locator
from edge_nsvm.models.heads.network import Network
from edge_nsvm.models.model import Model, class_tables
from edge_nsvm.pictures.frames import Image, Pixels, View
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.photos import Photos

MIN_SIDE, MAX_SIDE = 96, 1024
FLOOR = 40
_MOST_FINGERPRINTS = 200


@dataclass(frozen=True)
class Survey:
    sizes: Mapping[int, tuple[int, int]]
    """The width and height in view, of each photo that can be read."""
    fingerprints: NDArray[np.uint8]
    brightness: int
    """The median of their mean luma, in sixteenths."""

    def pixels(self, index: int) -> int:
        return self.sizes[index][0] * self.sizes[index][1]


def survey(photos: Photos, indices: Sequence[int] | None = None) -> Survey:
    def look(tool: None, index: int, pixels: Pixels) -> tuple[int, int, float, Pixels]:
        step = max(1, min(pixels.shape[:2]) // 64)
        luma = pixels[::step, ::step].mean((0, 1)) @ (15, 75, 38) / 8
        return pixels.shape[1], pixels.shape[0], float(luma), fingerprint(pixels)

    seen = photos.map("Looking", lambda: None, look, indices)
    _, _, lumas, fingerprints = map(np.array, zip(*seen.values(), strict=True))
    sizes = {index: each[:2] for index, each in seen.items()}
    return Survey(sizes, fingerprints, max(1, round(np.median(lumas))))


class CellReader:
    """Gives what the engine feeds a head's network. Not for two threads at once."""

    def __init__(self, side: int, brightness: int = 0) -> None:
        no_layers = named("head", kind=2, brightness=brightness)
        self._extractor = Extractor(head_features(side), {}, start_workers(), head=no_layers)

    def read(self, image: Image) -> Pixels:
        return self._extractor.run(image).head_inputs()


def head_engine(
    head: Head, classes: Sequence[str], thresholds: Sequence[float] | None = None
) -> Engine:
    """For `run_inputs`, by which training tries a head on the cells that it has kept."""
    tables, features = class_tables(classes) | head.tables(), head_features(MIN_SIDE)
    return Extractor(features, {}, start_workers(), head=tables, thresholds=thresholds).engine


@lru_cache(1)
def _engine_of(network: Network) -> Engine:
    return head_engine(Locator(network, np.array([[128, 1, 1]], np.int32)), ("", NOTHING))


def outputs(network: Network, cells: Pixels) -> Pixels:
    """The engine's, as [row][column][output], for a network of one output. Not for two threads."""
    engine = _engine_of(network)
    engine.run_inputs(np.ascontiguousarray(cells, np.uint8))
    return engine.head_outputs()


def head_features(side: int) -> FastSettings:
    """The cells of one level, and no words."""
    require_range("the working size", side, 32, MAX_SIDE)
    return FastSettings(side**2, (), (1000,), depth=2, floor=FLOOR, lbp_step=0)


def head_model(
    head: Head,
    photo_counts: Mapping[str, int],
    side: int,
    view: View,
    surveyed: Survey,
    validation: float,
) -> Model:
    return Model(
        classes=tuple(photo_counts),
        profile=f"{side} px",
        view=view,
        features=head_features(side),
        photo_counts=tuple(photo_counts.values()),
        fingerprints=surveyed.fingerprints[: min(_MOST_FINGERPRINTS, sum(photo_counts.values()))],
        validation_accuracy=validation,
        head=head,
    )
