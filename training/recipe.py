"""The choices that differ between data sets, made by validation on the training photos."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.progress import Progress
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.training.calibration import calibrated_loss
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.examples import Copy, Example
from edge_nsvm.training.folds import Fold
from edge_nsvm.training.solver import Problem
from edge_nsvm.training.solver._passes import Rows
from edge_nsvm.training.solver.nsvm import quick_scores

_TRUST = {Copy.ORIGINAL: 2.0, Copy.MIRRORED: 2.0, Copy.DEGRADED: 0.2, Copy.MIRRORED_DEGRADED: 0.2}
"""With more weight, degraded copies cost accuracy on clean photos and gain little on poor ones."""
_COPY_SAVINGS = {Copy.MIRRORED: 0.15, Copy.DEGRADED: 0.25}
"""The share of the loss that leaving a copy out must save. Copies guard against conditions that the
held-out photos may not show, so they go only where they clearly mislead: mirrored ones for "left"
against "right", degraded ones for "light on" against "light off"."""
_LAYOUT_SAVINGS = {0.2: 0.01, 3.0: 0.03}


@dataclass(frozen=True)
class Recipe:
    copies: tuple[Copy, ...]
    layout: float = 1.0
    """How much the blocks with several regions count: whether position tells the classes apart."""

    def problem(
        self, examples: Sequence[Example], features: FeatureSettings, classes: int
    ) -> Problem:
        prior = np.ones(features.bins, np.float32)
        for placement in features.placements():
            if (
                placement.block.channel == "shape"
                and placement.block.rows * placement.block.columns > 1
            ):
                prior[placement.bins.start : placement.bins.stop] = self.layout
        return Problem(
            [example.histograms[copy] for example in examples for copy in self.copies],
            np.repeat([example.label for example in examples], len(self.copies)),
            classes,
            prior,
            len(self.copies),
            tuple(placement.bins.start for placement in features.placements()),
            tuple(_TRUST[copy] for copy in self.copies),
        )


def choose_recipe(
    folds: Sequence[Fold], features: FeatureSettings, classes: int, progress: Progress
) -> Recipe:
    """Each choice is tried by itself against the originals alone, which is the quickest test."""
    labels = np.array([example.label for fold in folds for example in fold.held_out])
    plain, available = Recipe((Copy.ORIGINAL,)), len(folds[0].taught[0].histograms)
    copies = [copy for copy in _COPY_SAVINGS if copy < available]
    trials = [plain, *(replace(plain, layout=layout) for layout in _LAYOUT_SAVINGS)]
    trials += [Recipe((Copy.ORIGINAL, copy)) for copy in copies]

    def score(recipe: Recipe, fold: Fold) -> NDArray[np.float32]:
        held_out = Rows((e.histograms[Copy.ORIGINAL] for e in fold.held_out), features.bins)
        return quick_scores(recipe.problem(fold.taught, features, classes), held_out)

    losses: dict[Recipe, float] = {}
    with ThreadPoolExecutor(usable_cores()) as threads:
        try:
            for trial, parts in [(t, threads.map(partial(score, t), folds)) for t in trials]:
                progress("Choosing settings", len(losses), len(trials))
                losses[trial] = calibrated_loss(np.vstack(list(parts)), labels)
        finally:
            threads.shutdown(cancel_futures=True)
    progress("Choosing settings", len(trials), len(trials))

    def saves(recipe: Recipe, other: Recipe, share: float) -> bool:
        return losses[recipe] < losses[other] * (1 - share) - 0.005

    best = plain
    for layout, share in _LAYOUT_SAVINGS.items():
        if saves(trial := replace(plain, layout=layout), best, share):
            best = trial
    kept = [c for c in copies if not saves(plain, Recipe((Copy.ORIGINAL, c)), _COPY_SAVINGS[c])]
    if len(kept) == len(_COPY_SAVINGS):
        kept.append(Copy.MIRRORED_DEGRADED)
    return replace(best, copies=(Copy.ORIGINAL, *kept))
