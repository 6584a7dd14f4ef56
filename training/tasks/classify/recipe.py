"""Which augmentations suit a data set, chosen by validation on the training photos."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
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

_CLEAN = {
    Augmentation.ORIGINAL,
    Augmentation.MIRRORED,
    Augmentation.TURNED,
    Augmentation.UPSIDE_DOWN,
}
_POOR = (Augmentation.NOISY, Augmentation.BLURRED)
_CLEAN_TRUST, _OTHER_TRUST = 2.0, 0.25
"""With more, the others cost accuracy on clean photos and gain little on poor ones."""
_SAVINGS = {
    Augmentation.MIRRORED: (0.15, 0.005),
    Augmentation.NOISY: (0.25, 0.05),
    Augmentation.REFRAMED: (0.4, 0.005),
    Augmentation.UPSIDE_DOWN: (0.0, 0.0),
}
"""The share of the loss that leaving an augmentation out must save, and how much more. Most guard
against what the held-out photos may not show, so they go only where they clearly mislead: mirrored
ones for "left" against "right", noisy and blurred ones together for "light on" against "light off",
and reframed ones where the difference lies at an edge. Upside-down ones stay only where they help,
as with textures and things seen from above."""
_PARTS = {
    Augmentation.BLURRED: {Augmentation.NOISY},
    Augmentation.HAZY: {Augmentation.NOISY},
    Augmentation.REFRAMED: {Augmentation.NOISY},
    Augmentation.MIRRORED_REFRAMED: {
        Augmentation.MIRRORED,
        Augmentation.NOISY,
        Augmentation.REFRAMED,
    },
}
"""An augmentation also goes where one that it includes misleads."""


@dataclass(frozen=True)
class Recipe:
    augmentations: tuple[Augmentation, ...]

    def problem(
        self, examples: Sequence[Example], features: FeatureSettings, classes: int
    ) -> Problem:
        made = examples[0].plan[: len(examples[0].histograms)]
        trust = [
            _CLEAN_TRUST if kind in _CLEAN else _OTHER_TRUST
            for kind in made
            if kind in self.augmentations
        ]
        return Problem(
            [histogram for example in examples for histogram in example.of(*self.augmentations)],
            np.repeat([example.label for example in examples], len(trust)),
            classes,
            features.bins,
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
    trials = [plain, *tried.values()]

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

    misleading = {
        kind
        for kind, (share, more) in _SAVINGS.items()
        if kind in tried and losses[plain] < losses[tried[kind]] * (1 - share) - more
    }
    return Recipe(tuple(kind for kind in made if not misleading & {kind, *_PARTS.get(kind, ())}))
