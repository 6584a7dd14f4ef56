"""Choosing what counts as an object, on photos that the network has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.locate import MAX_RADIUS
from edge_nsvm.models.heads.network import EVEN_ODDS
from edge_nsvm.models.result import Detection
from edge_nsvm.training.tasks.locate.matching import match
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from edge_nsvm.training.tasks.network import reference

_LOWEST = EVEN_ODDS - 24
_RADII = (0.4, 0.25, 0.55)
"""As shares of a class's usual box, the preferred first."""
_POINT_RADII = (1, 2, 3, 5)
_WORTH_CHANGING = 0.02
_SMOOTHING = np.exp(-0.5 * (np.arange(-9, 10) / 3) ** 2)
_PULL = 1e-4
"""F1 given up for each squared step from even odds, which settles a threshold that few objects
leave open."""


@dataclass(frozen=True)
class Validated:
    peaks: NDArray[np.int32]
    """As `Locator` has them."""
    f1: NDArray[np.float64]


def choose_peaks(
    outputs: Sequence[tuple[NDArray[np.uint8], MarkedCells]],
    classes: Sequence[str],
    boxes: NDArray[np.float64],
) -> Validated:
    """`boxes` is each class's usual width and height in pixels, or zeros if it has only points."""
    pointed = ~boxes.any(1)
    peaks, best = np.zeros((len(classes), 3), np.int32), np.full(len(classes), -1.0)
    for trial in range(len(_POINT_RADII if pointed.any() else _RADII)):
        radii = np.rint(boxes / 8 * _RADII[trial % len(_RADII)]).clip(1, MAX_RADIUS)
        radii[pointed] = _POINT_RADII[trial]
        table = np.insert(radii, 0, _LOWEST, axis=1).astype(np.int32)
        for label, curve in enumerate(_f1_by_threshold(outputs, classes, table)):
            smooth = np.convolve(np.pad(curve, 9, "edge"), _SMOOTHING / _SMOOTHING.sum(), "valid")
            merit = smooth - _PULL * (np.arange(128) - EVEN_ODDS) ** 2
            threshold = _LOWEST + int(merit[_LOWEST:].argmax())
            if curve[threshold] > best[label] + _WORTH_CHANGING:
                peaks[label], best[label] = (threshold, *radii[label]), curve[threshold]
    return Validated(peaks, best)


def _f1_by_threshold(
    outputs: Sequence[tuple[NDArray[np.uint8], MarkedCells]],
    classes: Sequence[str],
    table: NDArray[np.int32],
) -> NDArray[np.float64]:
    right, false = np.zeros((2, len(classes), 128))
    missed = np.zeros((len(classes), 1))
    for values, sample in outputs:
        width, height = sample.size.tolist()
        found = [
            Detection(classes[label], x / width, y / height, output)
            for label, output, x, y in reference.peaks(values, table)
        ]
        matches = match(found, sample.marks)
        for counts, detections in ((right, matches.right), (false, matches.false)):
            for each in detections:
                counts[classes.index(each.label), : int(each.confidence) + 1] += 1
        for mark in matches.missed:
            missed[classes.index(mark.label)] += 1
    return np.asarray(2 * right / np.maximum(right + false + right[:, :1] + missed, 1))
