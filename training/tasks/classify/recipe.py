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
from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.memory import solver_threads
from edge_nsvm.training.tasks.classify.augmentations import Augmentation
from edge_nsvm.training.tasks.classify.examples import Example
from edge_nsvm.training.tasks.classify.solver import Problem
from edge_nsvm.training.tasks.classify.solver._passes import Rows
from edge_nsvm.training.tasks.classify.solver.nsvm import quick_scores

_TRUST = {Augmentation.ORIGINAL: 2.0, Augmentation.MIRRORED: 2.0, Augmentation.TURNED: 2.0}
_POOR = (Augmentation.NOISY, Augmentation.BLURRED)
_POOR_TRUST = 0.25
"""Of the others. With more, they cost accuracy on clean photos and gain little on poor ones."""
_SAVINGS = {Augmentation.MIRRORED: 0.15, Augmentation.NOISY: 0.25, Augmentation.REFRAMED: 0.4}
"""The share of the loss that leaving an augmentation out must save. They guard against what the
held-out photos may not show, so they go only where they clearly mislead: mirrored ones for "left"
against "right", noisy and blurred ones together for "light on" against "light off", and reframed
ones where the difference lies at an edge."""
_LEAST_SAVINGS = {
    Augmentation.MIRRORED: 0.005,
    Augmentation.NOISY: 0.05,
    Augmentation.REFRAMED: 0.005,
}
"""And this much more. One sitting's photos are nearly all right with or without other light."""
_PARTS = {
    Augmentation.BLURRED: {Augmentation.NOISY},
    Augmentation.HAZY: {Augmentation.NOISY},
    Augmentation.REFRAMED: {Augmentation.NOISY},
    Augmentation.MIRRORED_REFRAMED: set(_SAVINGS),
}
"""An augmentation also goes where one that it includes misleads."""
_LAYOUT_SAVINGS = {0.2: 0.01, 3.0: 0.03}


@dataclass(frozen=True)
class Recipe:
    augmentations: tuple[Augmentation, ...]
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
        made = examples[0].plan[: len(examples[0].histograms)]
        trust = [_TRUST.get(kind, _POOR_TRUST) for kind in made if kind in self.augmentations]
        return Problem(
            [histogram for example in examples for histogram in example.of(*self.augmentations)],
            np.repeat([example.label for example in examples], len(trust)),
            classes,
            prior,
            len(trust),
            tuple(placement.bins.start for placement in features.placements()),
            tuple(trust),
        )

    def quick_scores(
        self, fold: Fold[Example], features: FeatureSettings, classes: int
    ) -> NDArray[np.float32]:
        """Of the held-out photos: enough to compare settings by."""
        held_out = Rows((e.histograms[Augmentation.ORIGINAL] for e in fold.held_out), features.bins)
        return quick_scores(self.problem(fold.taught, features, classes), held_out)


def choose_recipe(
    folds: Sequence[Fold[Example]], features: FeatureSettings, classes: int, progress: Progress
) -> Recipe:
    """Each choice is tried by itself against the originals alone, which is the quickest test."""
    labels = np.array([example.label for fold in folds for example in fold.held_out])
    plain, made = Recipe((Augmentation.ORIGINAL,)), sorted(set(folds[0].taught[0].plan))
    tried = {kind: Recipe((Augmentation.ORIGINAL, kind)) for kind in _SAVINGS if kind in made}
    if Augmentation.BLURRED in made:
        tried[Augmentation.NOISY] = Recipe((*plain.augmentations, *_POOR))
    trials = [plain, *(replace(plain, layout=layout) for layout in _LAYOUT_SAVINGS)]
    trials += tried.values()

    def score(recipe: Recipe, fold: Fold[Example]) -> NDArray[np.float32]:
        return recipe.quick_scores(fold, features, classes)

    losses: dict[Recipe, float] = {}
    with ThreadPoolExecutor(solver_threads(features, classes)) as threads:
        try:
            for trial, parts in [(t, threads.map(partial(score, t), folds)) for t in trials]:
                progress("Choosing settings", len(losses), len(trials))
                losses[trial] = calibrated_loss(np.vstack(list(parts)), labels)
        finally:
            threads.shutdown(cancel_futures=True)
    progress("Choosing settings", len(trials), len(trials))

    def saves(recipe: Recipe, other: Recipe, share: float, least: float = 0.005) -> bool:
        return losses[recipe] < losses[other] * (1 - share) - least

    best = plain
    for layout, share in _LAYOUT_SAVINGS.items():
        if saves(trial := replace(plain, layout=layout), best, share):
            best = trial
    misleading = {
        k for k, trial in tried.items() if saves(plain, trial, _SAVINGS[k], _LEAST_SAVINGS[k])
    }
    kept = (kind for kind in made if not misleading & {kind, *_PARTS.get(kind, ())})
    return replace(best, augmentations=tuple(kept))
