"""From a folder of photos to a model."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.features.extractor import histogram_engine
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.models.heads.classify import Nsvm
from edge_nsvm.models.machine import MAX_CLASSES, Machine
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.cache import Cache
from edge_nsvm.training.calibration import fit_svm_temperature, fit_temperature
from edge_nsvm.training.data.depth import with_levels
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.data.folds import Fold, split
from edge_nsvm.training.data.frames import with_clip_frames
from edge_nsvm.training.memory import (
    fitting_plan,
    release_freed,
    solver_threads,
)
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks import Trained
from edge_nsvm.training.tasks.classify.augmentations import plan_for
from edge_nsvm.training.tasks.classify.examples import Example, read_examples
from edge_nsvm.training.tasks.classify.known import Allowance, learn_known, probes
from edge_nsvm.training.tasks.classify.looks import learn_looks
from edge_nsvm.training.tasks.classify.profiles import Profile, find_profile
from edge_nsvm.training.tasks.classify.recipe import Recipe, choose_recipe
from edge_nsvm.training.tasks.classify.sizes import candidates
from edge_nsvm.training.tasks.classify.solver import Solver, nsvm
from edge_nsvm.training.tasks.classify.validation import HeldOut
from edge_nsvm.training.tasks.classify.vocabulary import VOCABULARY_PHOTOS

MAX_PHOTOS = 50_000
ROUND_COUNTS = (2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000, 3000)
PHOTOS_TO_CHOOSE_BY = 60
"""Few are enough, as augmentations and looks are left out only where they clearly fail."""
PHOTOS_TO_VALIDATE_BY = 1200
LEAST_GAIN = 0.03
"""In validation accuracy, for which a larger working size than the photos suggest is kept."""
SPREAD_WITH_LOOKS = 1.2
"""Novelty varies this much more from day to day where the layout is part of it."""

_WHOLE = View()
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainedWords(Trained):
    dataset: Dataset
    recipe: Recipe
    examples: Sequence[Example]
    folds: Sequence[Fold[Example]]
    held_out: HeldOut
    allowance: Allowance

    @property
    def head(self) -> Nsvm:
        assert isinstance(self.model.head, Nsvm)
        return self.model.head

    def with_head(self, head: Nsvm, scores: NDArray[np.float64]) -> "TrainedWords":
        """With another head, whose held-out `scores` set the accuracy and the unknown verdict."""
        held_out = replace(self.held_out, scores=scores)
        head = replace(head, known=self.allowance.limited(head.known, held_out))
        model = replace(self.model, head=head, validation_accuracy=held_out.accuracy)
        return replace(self, model=model, held_out=held_out)


def train(
    data: str | os.PathLike[str] | Dataset,
    *,
    profile: str | Profile | None = None,
    seed: int = 0,
    view: View = _WHOLE,
    any_angle: bool = False,
    solver: Solver = nsvm.solve,
    progress: Progress = silent,
) -> TrainedWords:
    """Learn from `data`, which holds a folder of photos per class.

    With no `profile`, the working size follows the photos. `any_angle` is for things that may lie
    turned by any angle.
    """
    profile = find_profile(profile) if isinstance(profile, str) else profile
    dataset = data if isinstance(data, Dataset) else read_classes(Path(data), "train")
    dataset = with_clip_frames(dataset, view, progress)
    _check_sizes(dataset, dataset.labels)
    photos = Photos(dataset.paths, with_levels(view, dataset.paths), progress)
    first, *larger = [profile] if profile else candidates(dataset.paths, view)
    trained = _train_at(first, dataset, photos, seed, any_angle, solver)
    # Two standard errors of the difference, were all the first one's mistakes in dispute.
    gain = max(LEAST_GAIN, 2 * ((1 - trained.accuracy) / len(trained.held_out.labels)) ** 0.5)
    # A larger size seldom mends more than half the mistakes.
    if larger and trained.accuracy + 2 * gain < 1:
        _log.info("Trying the larger size '%s'", larger[0].name)
        other = _train_at(larger[0], dataset, photos, seed, any_angle, solver)
        if other.accuracy > trained.accuracy + gain:
            return other
    return trained


def _train_at(
    profile: Profile, dataset: Dataset, photos: Photos, seed: int, any_angle: bool, solver: Solver
) -> TrainedWords:
    features, classes, progress = profile.features, len(dataset.classes), photos.progress
    plan = plan_for(len(dataset.paths), features.area, profile.augment, any_angle)
    reading_bytes = photos.threads * photos.decode_bytes
    plan = fitting_plan(plan, len(dataset.paths), classes, features, reading_bytes)
    vocabulary = _vocabulary(profile, photos, dataset.labels, seed)
    release_freed()
    has_margins = solver is nsvm.solve
    with_layouts = has_margins and isinstance(features, FastSettings) and not any_angle
    examples = read_examples(photos, dataset.labels, features, vocabulary, plan, seed, with_layouts)
    counts = _check_sizes(dataset, [example.label for example in examples])

    read = [(dataset.paths[e.index], e.fingerprint, e.label) for e in examples]
    paths, fingerprints, given = zip(*read, strict=True)
    parts = split(paths, fingerprints, given, seed)
    if parts.lookalike_labels:
        _log.warning(
            "Most photos of %s are nearly alike, so validation flatters them. "
            "Add some in other light or positions.",
            ", ".join(f"'{dataset.classes[label]}'" for label in parts.lookalike_labels),
        )
    few = [fold.of(examples) for fold in parts.first(PHOTOS_TO_CHOOSE_BY)]
    recipe = choose_recipe(few, features, classes, progress)
    folds = [fold.of(examples) for fold in parts.first(PHOTOS_TO_VALIDATE_BY)]

    def fit(taught: Sequence[Example]) -> Machine:
        return solver(recipe.problem(taught, features, classes))

    def validate(fold: Fold[Example]) -> NDArray[np.float64]:
        return probe_scores(fit(fold.taught), fold.held_out, features)

    progress("Training", 0, len(folds) + 1)
    with ThreadPoolExecutor(solver_threads(features, classes)) as threads:
        try:
            validated, final = threads.map(validate, folds), threads.submit(fit, examples)
            scored = []
            for part in validated:
                scored.append(part)
                progress("Training", len(scored), len(folds) + 1)
            known, allowance, log_novelties = learn_known(
                examples, folds, features, vocabulary, parts.distinct_photos, has_margins
            )
            machine = final.result()
        finally:
            threads.shutdown(cancel_futures=True)
    words, tested = np.vstack(scored), [example for fold in folds for example in fold.held_out]
    looks, added, stranger = learn_looks(
        examples, folds, len(few), words, probes(plan), profile.most_looks
    )
    progress("Training", len(folds) + 1, len(folds) + 1)

    held_out = HeldOut(
        labels=np.array([example.label for example in tested]),
        scores=(looks.word_share if looks else 1) * words + added,
        layout_scores=added,
        log_novelties=log_novelties + stranger,
        blank=np.array([example.detail < known.least_detail for example in tested]),
    )
    calibrate = fit_svm_temperature if has_margins else fit_temperature
    temperature = calibrate(held_out.scores[:, 0], held_out.labels)
    if looks:
        allowance = replace(allowance, spread=SPREAD_WITH_LOOKS * allowance.spread)
    known = allowance.limited(known, held_out)
    every = -(-len(examples) // (profile.most_fingerprints or len(examples)))
    model = Model(
        classes=dataset.classes,
        profile=profile.name,
        view=photos.view,
        features=features,
        head=Nsvm(vocabulary, machine, 1 / temperature, known, looks=looks),
        photo_counts=counts,
        fingerprints=np.array([example.fingerprint for example in examples[::every]]),
        validation_accuracy=held_out.accuracy,
    )
    learned, scope = [dataset.paths[e.index] for e in examples], parts.scope(dataset.classes)
    return TrainedWords(
        model, learned, scope, (), dataset, recipe, examples, folds, held_out, allowance
    )


def _vocabulary(profile: Profile, photos: Photos, labels: Sequence[int], seed: int) -> Vocabulary:
    """From a round number of each class's first photos, so that a few more seldom change it."""
    chosen: list[int] = []
    for label in np.unique(labels):
        own = np.flatnonzero(np.equal(labels, label))
        chosen += own[: max(count for count in ROUND_COUNTS if count <= len(own))].tolist()
    first = photos.only(chosen)
    first = first.only(first.sample(VOCABULARY_PHOTOS, seed))
    keys = [first.key(index) for index in range(len(first.paths))]
    with closing(Cache()) as stored:
        return stored.arrays(
            (profile.name, profile.features, seed, keys),
            lambda: dict(profile.learn_vocabulary(profile.features, first, seed)),
        )


def probe_scores(
    machine: Machine, examples: Sequence[Example], features: FeatureSettings
) -> NDArray[np.float64]:
    """[photo][probe][class], by the words."""
    places = probes(examples[0].plan)
    scores = {place: device_scores(machine, examples, features, place) for place in set(places)}
    return np.stack([scores[place] for place in places], 1)


def device_scores(
    machine: Machine, examples: Sequence[Example], features: FeatureSettings, augmentation: int = 0
) -> NDArray[np.float64]:
    """One augmentation of each photo, by default none, through the scorer that a device uses."""
    engine, scores = histogram_engine(features, machine.tables()), []
    for example in examples:
        engine.run_histogram(*example.histograms[augmentation].unpacked())
        scores.append(engine.scores())
    return np.array(scores)


def _check_sizes(dataset: Dataset, labels: Sequence[int]) -> tuple[int, ...]:
    """The number of photos in each class."""
    folder = os.path.commonpath(dataset.paths)
    for name, count, limit in (
        ("classes", len(dataset.classes), MAX_CLASSES),
        ("photos", len(labels), MAX_PHOTOS),
    ):
        if count > limit:
            raise EdgeNsvmError(f"{folder}: {count:,} {name} are over the limit of {limit:,}")
    counts = tuple(map(int, np.bincount(labels, minlength=len(dataset.classes))))
    for name, count in zip(dataset.classes, counts, strict=True):
        if count < 2:
            raise EdgeNsvmError(
                f"{folder}: the class '{name}' has {'only one' if count else 'no'} readable photo. "
                "It needs 2, and a few dozen are better."
            )
    return counts
