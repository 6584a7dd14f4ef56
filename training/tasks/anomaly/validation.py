"""Scoring each good photo by measures fitted without it, to weigh them and to set the limit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.anomaly import Gaussians, Inspector
from edge_nsvm.models.heads.network import Network
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.tasks.anomaly import scoring, weighing
from edge_nsvm.training.tasks.anomaly.measures import Usual
from edge_nsvm.training.tasks.anomaly.samples import Photo
from edge_nsvm.training.tasks.anomaly.scoring import Integers
from edge_nsvm.training.tasks.anomaly.weighing import GAUSSIANS, LOOKS, NETWORK, Weights

Trials = Sequence[tuple[Pixels, Pixels]]
"""The cells and masks of photos that the first fold holds out, each with a made-up defect."""

_BESIDE_FAULTS = np.array([0.5, 0, 0, 0, 1])
"""What is left of each measure's share, once the network knows the real faults. The others'
false alarms would hide them."""


def looks_needed(fold: Fold[Photo], trials: Trials, most: int) -> int:
    """One, unless more find clearly more defects."""
    merits = []
    for count in (1, most):
        usual = Usual.of(fold.taught, count, [])
        good = [usual.maps(values) for photo in fold.held_out for values in photo.values]
        spoiled = [weighing.near(usual.maps(scoring.pooled(c)), mask) for c, mask in trials]
        merits.append(weighing.merits(good, spoiled)[LOOKS])
    return most if merits[1] > max(merits[0] + 0.03, 0.45) else 1


class Validation:
    """The network is taught the first fold's photos alone. The rest is fitted for each fold."""

    def __init__(
        self,
        folds: Sequence[Fold[Photo]],
        odd: Sequence[Photo],
        network: Network,
        looks: int,
        trials: Trials,
    ) -> None:
        self._network, self._refined, self._unseen = network, False, len(folds[0].held_out)
        ordinary = [photo for fold in folds for photo in fold.held_out]
        self._cells = [cells for photo in (*ordinary, *odd) for cells in (photo.own, photo.moved)]
        self._usual, self._ordinary = Usual.of(ordinary, looks), len(ordinary)
        fitted = [Usual.of(fold.taught, looks) for fold in folds]
        judges = [usual for usual, fold in zip(fitted, folds, strict=True) for _ in fold.held_out]
        judges += [self._usual] * len(odd)
        self._maps = [self.maps(cells, judges[n // 2]) for n, cells in enumerate(self._cells)]
        spoiled = [weighing.near(self.maps(cells, fitted[0]), mask) for cells, mask in trials]
        self._shares = weighing.shares_of(weighing.merits(self._good, spoiled))

    @property
    def _good(self) -> list[Integers]:
        return self._maps[: 2 * self._ordinary]

    @property
    def weights(self) -> Weights:
        return Weights.of(self._good, self._shares)

    def maps(self, cells: Pixels, usual: Usual | None = None) -> Integers:
        found = scoring.network_measure(self._network, cells)
        return np.array([*(usual or self._usual).maps(scoring.pooled(cells)), found])

    def add_faults(self, network: Network, bad: Sequence[Photo]) -> None:
        """The network that learned the bad photos' faults takes the first one's place. The other
        measures give way to it, unless the bad photos show that they are needed."""
        self._network, self._refined = network, True
        for maps, cells in zip(self._maps, self._cells, strict=True):
            maps[NETWORK] = scoring.network_measure(network, cells)
        self._shares = max(self._shares * _BESIDE_FAULTS, self._shares, key=partial(self.lead, bad))

    def lead(self, bad: Sequence[Photo], shares: NDArray[np.float64] | None = None) -> float:
        """How far they score over nearly all good photos, from −1 to 1."""
        weights = Weights.of(self._good, self._shares if shares is None else shares)
        middle, high = np.quantile([weights.scores(each).max() for each in self._good], (0.5, 0.97))
        own = np.array([weights.scores(self.maps(photo.own)).max() for photo in bad])
        return float(np.tanh((own - high) / (high - middle + 1)).mean())

    def scores(self) -> NDArray[np.float64]:
        """[photo][its own, and its moved copy's]"""
        weights = self.weights
        scores = np.array([weights.scores(maps).max() for maps in self._maps], float).reshape(-1, 2)
        # The photos that the network never saw show how much it flatters the others. Refining
        # narrows their spread too, of which so few photos can tell only roughly: hence the root.
        unseen, seen = scores[: self._unseen], scores[self._unseen : self._ordinary]
        (low, middle, high), own = (np.quantile(each, (0.15, 0.5, 0.85)) for each in (unseen, seen))
        widening = max((high - low) / (own[2] - own[0] + 1), 1) ** 0.5 if self._refined else 1
        seen[:] = max(middle, own[1]) + (seen - own[1]) * widening
        return scores

    def head(self, brightness: int, limit: int, margin: int, false_alarms: float) -> Inspector:
        (knees, weights), usual = vars(self.weights).values(), self._usual
        terms = usual.gaussians.terms.copy()
        terms[:, 1], terms[:, 2] = knees[GAUSSIANS], weights[GAUSSIANS]
        tables, used = vars(replace(usual.gaussians, terms=terms)).values(), terms[:, 2] > 0
        return Inspector(
            self._network,
            brightness,
            usual.means,
            usual.gains,
            knee=knees[NETWORK],
            network_weight=weights[NETWORK],
            place_knee=knees[LOOKS],
            place_weight=weights[LOOKS],
            gaussians=Gaussians(*(table[used] for table in tables)) if used.any() else None,
            limit=limit,
            margin=margin,
            false_alarms=false_alarms,
        )
