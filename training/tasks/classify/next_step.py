"""The one step that would help most, where validation is weak."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.evaluation.metrics import confusion_matrix, mean_class_accuracy
from edge_nsvm.training.memory import solver_threads
from edge_nsvm.training.tasks.classify.augmentations import SMALL_AREA, USUAL
from edge_nsvm.training.tasks.classify.evaluation.small_differences import on_small_differences
from edge_nsvm.training.tasks.classify.examples import Example
from edge_nsvm.training.tasks.classify.trainer import TrainedWords

WEAK = 0.9
LEAST_MIX_UPS = 6
FEW_PHOTOS = 10
BACKBONE_MENDS = 0.3
"""About this share of the mistakes, on photos of scenes and objects."""


def next_step(trained: TrainedWords, may_fuse: bool) -> list[str]:
    """`may_fuse` is whether the model may take on a backbone."""
    model, held_out = trained.model, trained.held_out
    counts = confusion_matrix(held_out.labels, held_out.nearest, len(model.classes))
    if advice := on_small_differences(trained.dataset, counts, model.view):
        return advice
    if trained.accuracy >= WEAK:
        return []
    mix_ups = np.triu(counts + counts.T, 1)
    if len(counts) > 3 and mix_ups.max() >= max(LEAST_MIX_UPS, mix_ups.sum() / 2):
        first, second = (model.classes[c] for c in divmod(int(mix_ups.argmax()), len(counts)))
        step = (
            f"check the labels of '{first}' and '{second}', or merge them. They are mixed up in "
            f"{mix_ups.max()} of the {mix_ups.sum()} mistakes."
        )
    elif (
        may_fuse
        and not (trained.head.backbone or trained.head.looks)
        and model.features.area >= SMALL_AREA
        and min(model.photo_counts) >= FEW_PHOTOS
        and _mended_by_doubling(trained) < BACKBONE_MENDS
    ):
        step = (
            "add a pretrained network with --backbone FILE.tflite, such as a MobileNet. "
            "Twice the photos would mend few of these mistakes."
        )
    else:
        weakest = (counts.diagonal() / counts.sum(1).clip(1)).argmin()
        step = (
            f"add photos in other light and positions, first of '{model.classes[weakest]}', "
            f"which was right in {counts[weakest, weakest]} of {counts[weakest].sum()}."
        )
    return [f"What would help most: {step}"]


def _mended_by_doubling(trained: TrainedWords) -> float:
    """The share of its mistakes that a quick model of half the photos loses with them all."""
    recipe, classes = replace(trained.recipe, augmentations=USUAL[:1]), len(trained.model.classes)
    features = trained.model.features

    def answers(every: int, fold: Fold[Example]) -> NDArray[np.intp]:
        groups = ([e for e in fold.taught if e.label == label] for label in range(classes))
        fewer = replace(fold, taught=[e for group in groups for e in group[::every]])
        return np.asarray(recipe.quick_scores(fewer, features, classes).argmax(1))

    with ThreadPoolExecutor(solver_threads(features, classes)) as threads:
        halved, whole = (
            1 - mean_class_accuracy(trained.held_out.labels, np.concatenate(list(parts)))
            for parts in [threads.map(partial(answers, every), trained.folds) for every in (2, 1)]
        )
    return 1 - whole / max(halved, 1e-9)
