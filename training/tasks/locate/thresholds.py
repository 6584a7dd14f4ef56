"""Choosing what counts as an object, on photos that the network has not seen.

`engine/c/heads/peaks.c` describes the two ways to find objects: as peaks, and by their mass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, starmap
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.locate import (
    FAINTEST,
    LEEWAY,
    MAX_RADIUS,
    MAX_UNIT,
    NOTHING,
    Locator,
    chance,
)
from edge_nsvm.models.heads.network import EVEN_ODDS, Network
from edge_nsvm.models.result import Detection
from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.tasks.locate.matching import match
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from edge_nsvm.training.tasks.network.model import head_engine

Numbers: TypeAlias = NDArray[np.float64]
Trial: TypeAlias = tuple[Network, Fold[MarkedCells]]

_LEVELS = 128 + LEEWAY
_RADII = (0.4, 0.25, 0.55)
"""As shares of a class's usual box, the preferred first."""
_POINT_RADII = (1, 2, 3, 5)
_WORTH_CHANGING = 0.015
CROWD, _STEADINESS = 10, 0.2
"""The mass is for classes with this many objects a photo: among fewer, it finds a large one twice.
This share of its faults is forgiven, since it changes less than peaks do with the light and the
crowd, which held-out photos of the same hour do not show."""
_SMOOTHING = np.exp(-0.5 * (np.arange(-6, 7) / 2) ** 2)
_PULL = 1e-4
"""Merit given up for each squared step from even odds, which settles a threshold that few objects
leave open."""
_NEAR_ENOUGH = 0.02


@dataclass(frozen=True)
class Validated:
    """Each array has a row for each class."""

    peaks: NDArray[np.int32]
    units: NDArray[np.int32]
    """Both as `Locator` has them, for the networks that were tried."""
    merit: Numbers
    """F1, less the count's error and half its bias, both as shares of the true count."""
    f1: Numbers
    error: Numbers
    bias: Numbers
    """Both in objects a photo."""


@dataclass(frozen=True)
class _Finds:
    """What a head finds in some photos. Arrays start with [photo][class]."""

    truths: Numbers
    masses: Numbers
    counts: Numbers
    """At each threshold."""
    objects: list[list[Detection]]
    """At the lowest threshold, the most confident first."""


def choose_peaks(trials: Sequence[Trial], classes: Sequence[str], boxes: Numbers) -> Validated:
    """`boxes` is each class's usual width and height in pixels, or zeros if it has only points."""
    pointed, tried = ~boxes.any(1), []
    held_out = [(network, fold.held_out) for network, fold in trials]
    photos = [each for _, part in held_out for each in part]
    crowded = np.mean([photo.counts for photo in photos], 0) >= CROWD
    ways = (False, True) if crowded.any() else (False,)
    for summed, n in product(ways, range(len(_POINT_RADII if pointed.any() else _RADII))):
        radii = np.rint(boxes / 8 * _RADII[n % len(_RADII)]).clip(1, MAX_RADIUS)
        radii[pointed] = _POINT_RADII[n]
        peaks = np.insert(radii, 0, 128, axis=1).astype(np.int32)
        units = (crowded & summed).astype(np.int32)
        if summed:
            units = _units(_mass_of_one(_find(held_out, classes, peaks, units, every=False)))
        finds = _find(held_out, classes, peaks, units)
        tried.append(_best_thresholds(finds, photos, classes, peaks, units))

    best, own = np.zeros(len(classes), np.intp), np.arange(len(classes))
    merits = np.array([each.merit for each in tried])
    merits += _STEADINESS * (1 - merits) * np.array([each.units > 0 for each in tried])
    for n in range(1, len(tried)):
        best[merits[n] > merits[best, own] + _WORTH_CHANGING] = n
    columns = zip(*(vars(each).values() for each in tried), strict=True)
    return Validated(*(np.array(column)[best, own] for column in columns))


def carry_over(
    chosen: Validated,
    trials: Sequence[Trial],
    network: Network,
    photos: Sequence[MarkedCells],
    classes: Sequence[str],
) -> Locator:
    """A head for the network that learned all the `photos`, which none are left to validate.

    Its outputs are on a scale of their own. So they are set to count, in the photos that it was
    taught, as the networks of the trials do in theirs.
    """
    taught = [(each, fold.taught) for each, fold in trials]
    theirs = _find(taught, classes, chosen.peaks, chosen.units)
    growth = _mass_of_one(_find([(network, photos)], classes, chosen.peaks, chosen.units, False))
    units = _units(chosen.units * growth / np.maximum(_mass_of_one(theirs), 1))
    ours = _find([(network, photos)], classes, chosen.peaks, units)

    peaks, thresholds = chosen.peaks.copy(), chosen.peaks[:, :1]
    wanted = np.take_along_axis(_found_share(theirs), thresholds, 1)
    gaps = np.maximum(abs(_found_share(ours) - wanted), _NEAR_ENOUGH)
    gaps += 1e-3 * (np.arange(_LEVELS) - thresholds) ** 2
    peaks[:, 0] = FAINTEST + gaps[:, FAINTEST:128].argmin(1)
    return Locator(network, peaks, units=units)


def _find(
    parts: Sequence[tuple[Network, Sequence[MarkedCells]]],
    classes: Sequence[str],
    peaks: NDArray[np.int32],
    units: NDArray[np.int32],
    every: bool = True,
) -> _Finds:
    """Without `every`, only the masses are wanted."""
    names, least = (*classes, NOTHING), chance(FAINTEST - 0.5) if every else 1
    truths, masses, counts, objects = [], [], [], []
    for network, photos in parts:
        head = Locator(network, peaks, units=units)
        engine = head_engine(head, names, [least] * len(names))
        for photo in photos:
            engine.run_inputs(photo.cells)
            strengths, mass = engine.found()
            levels = [np.bincount(own[own > 0], minlength=_LEVELS) for own in strengths]
            truths.append(photo.counts)
            masses.append(mass)
            counts.append(np.cumsum(np.array(levels)[:, ::-1], 1)[:, ::-1])
            objects.append(list(starmap(Detection, engine.objects(names)[0])))
    return _Finds(np.array(truths), np.array(masses), np.array(counts), objects)


def _mass_of_one(finds: _Finds) -> Numbers:
    truths = finds.truths.sum(0)
    return np.asarray(finds.masses.sum(0) / np.maximum(truths, 1) * (truths > 0))


def _found_share(finds: _Finds) -> Numbers:
    return np.asarray(finds.counts.sum(0) / np.maximum(finds.truths.sum(0), 1)[:, None])


def _units(masses: Numbers) -> NDArray[np.int32]:
    return np.rint(masses).clip(0, MAX_UNIT).astype(np.int32)


def _best_thresholds(
    finds: _Finds,
    photos: Sequence[MarkedCells],
    classes: Sequence[str],
    peaks: NDArray[np.int32],
    units: NDArray[np.int32],
) -> Validated:
    rows = []
    for label, name in enumerate(classes):
        tally, counts = _Tally(finds.objects, photos, name), finds.counts[:, label]
        merits, f1, _, _ = tally.of(counts)
        smooth = np.convolve(np.pad(merits, 6, "edge"), _SMOOTHING / _SMOOTHING.sum(), "valid")
        smooth -= _PULL * (np.arange(_LEVELS) - EVEN_ODDS) ** 2
        # A class that the trials never found says nothing of its threshold.
        threshold = FAINTEST + int(smooth[FAINTEST:128].argmax()) if f1.any() else EVEN_ODDS
        kept = counts[:, threshold]
        if unit := units[label]:
            owed = (finds.masses[:, label] + unit // 2) // unit
            kept = owed.clip(counts[:, threshold + LEEWAY], counts[:, threshold - LEEWAY])
        rows.append((threshold, *np.ravel(tally.of(kept[:, None]))))
    thresholds, *figures = np.array(rows).T
    chosen = Validated(peaks.copy(), units, *figures)
    chosen.peaks[:, 0] = thresholds
    return chosen


class _Tally:
    """How one class fares where each photo keeps only its most confident finds."""

    def __init__(
        self, objects: Sequence[Sequence[Detection]], photos: Sequence[MarkedCells], name: str
    ) -> None:
        self._sums = np.zeros((2, len(photos), max(map(len, objects)) + 1))
        self._truths = np.zeros((len(photos), 1))
        for n, (every, photo) in enumerate(zip(objects, photos, strict=True)):
            found = [each for each in every if each.label == name]
            matches = match(found, [mark for mark in photo.marks if mark.label == name])
            right = set(map(id, matches.right))
            judged = right | set(map(id, matches.false))
            kinds = [(id(each) in right, id(each) not in judged) for each in found]
            self._sums[:, n, 1 : len(found) + 1] = np.reshape(kinds, (-1, 2)).T
            self._truths[n] = len(matches.right) + len(matches.missed)
        self._sums = self._sums.cumsum(2)

    def of(self, kept: Numbers) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """The merit, F1, error and bias for each column of `kept`, which is [photo][choice]."""
        listed = np.minimum(kept, self._sums.shape[2] - 1).astype(np.intp)
        right, optional = np.take_along_axis(self._sums, listed[None], 2)
        errors, truths = kept - optional - self._truths, max(self._truths.sum(), 1)
        f1 = 2 * right.sum(0) / np.maximum((kept - optional + self._truths).sum(0), 1)
        merit = f1 - (abs(errors).sum(0) + abs(errors.sum(0)) / 2) / truths
        return merit, f1, abs(errors).mean(0), errors.mean(0)
