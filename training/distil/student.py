"""Distilling a teacher into a trained model's words, where validation bears that out."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.machine import Machine
from edge_nsvm.models.novelty import leads_of
from edge_nsvm.training.backbone.head import Rows, fit_heads, validate_head
from edge_nsvm.training.calibration import fit_temperature
from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.distil.embedding import embed
from edge_nsvm.training.distil.labelling import Indices, Labeller
from edge_nsvm.training.distil.networks import Embeddings, Teacher
from edge_nsvm.training.distil.report import Taught
from edge_nsvm.training.duplicates import has_duplicate
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.memory import explaining_exhaustion, fitting_plan, solver_threads
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.augmentations import Augmentation
from edge_nsvm.training.tasks.classify.examples import Example, read_examples
from edge_nsvm.training.tasks.classify.solver import Solver, nsvm
from edge_nsvm.training.tasks.classify.trainer import TrainedWords, device_scores, probe_scores
from edge_nsvm.training.tasks.classify.validation import gain_error

MAX_PICTURES = 10_000
POOL_TRUST = 4.0
"""Of an unlabelled picture's histograms together: as much as a labelled photo and its mirror."""
POOL_PLAN = (Augmentation.ORIGINAL, Augmentation.MIRRORED, *[Augmentation.TURNED] * 3)
"""As far as the labelled photos get them. Footage has poor pictures of its own."""
SOFT_SHARE, SOFT_PENALTY = 0.5, 3.0
"""A labelled photo's target is this much the teacher's scores, which tell typical photos from
doubtful ones. Scoring crops of it too gained nothing more."""
SURE_MARGIN = 0.5
LEAST_CORRECTED = 0.01


@explaining_exhaustion()
def add_teacher(
    trained: TrainedWords,
    pictures: Sequence[Path],
    teacher: Teacher,
    *,
    solver: Solver = nsvm.solve,
    progress: Progress = silent,
) -> Taught:
    """Learn again from the teacher's scores of the labelled photos and of `pictures`, if any.

    The model keeps its vocabulary, and so its size and speed. What counts as unknown is still
    learned from the labelled photos alone, so that foreign things in footage do not become known.
    """
    require_range("the number of unlabelled pictures", len(pictures), 0, MAX_PICTURES)
    model = trained.model
    if model.head.backbone:
        raise EdgeNsvmError("add the teacher first, and then the backbone")
    student = _Student(trained, pictures, teacher, solver, progress)

    validated, steps = [], len(trained.folds) + 1
    progress("Distilling", 0, steps)
    with ThreadPoolExecutor(solver_threads(model.features, len(model.classes))) as threads:
        try:
            for part in threads.map(student.validate, trained.folds):
                validated.append(part)
                progress("Distilling", len(validated), steps)
        finally:
            threads.shutdown(cancel_futures=True)
    words, teacher_scores = map(np.vstack, zip(*validated, strict=True))
    plain, looks = trained.held_out, trained.head.looks
    held_out = replace(
        plain, scores=(looks.word_share if looks else 1) * words + plain.layout_scores
    )
    truth, accuracy = plain.labels, held_out.accuracy
    teacher_accuracy = mean_class_accuracy(truth, teacher_scores.argmax(1))

    labeller, labels = student.labeller, _labels(trained.examples)
    everyone = np.arange(len(labels))
    rows, scores = np.flatnonzero(labeller.familiar(everyone)), labeller.scores(everyone, labels)[1]
    # Footage is likely to help. The less of it there is, the more a gain must stand out of chance.
    needed = 2 * gain_error(truth, plain.nearest, held_out.nearest) / (1 + len(rows) / len(labels))
    corrected, kept = student.corrected(rows), accuracy > trained.accuracy + needed
    if math.isclose(accuracy, trained.accuracy):
        # Photos of one sitting are often all right either way, and say nothing of other days.
        accuracy = trained.accuracy
        kept = teacher_accuracy >= accuracy - 1e-9 and corrected > LEAST_CORRECTED * len(rows)
    result = trained
    if kept:
        head = replace(
            trained.head,
            machine=student.fit(trained.examples, rows, scores, augment=True),
            inverse_temperature=1 / fit_temperature(held_out.scores[:, 0], truth),
        )
        result = trained.with_head(head, held_out.scores)
    progress("Distilling", steps, steps)
    counts = tuple(np.bincount(scores[rows].argmax(1), minlength=len(model.classes)).tolist())
    accuracies = trained.accuracy, accuracy, teacher_accuracy
    return Taught(result, kept, teacher.name, len(scores), counts, *accuracies, corrected)


class _Student:
    """The embeddings and histograms that every fold shares."""

    def __init__(
        self,
        trained: TrainedWords,
        pictures: Sequence[Path],
        teacher: Teacher,
        solver: Solver,
        progress: Progress,
    ) -> None:
        self._trained, self._model, self._solver = trained, trained.model, solver
        teacher, self._own = _embed_own(trained, teacher, progress)
        self._pool: list[Example] = []
        embeddings = self._own[:0]
        if pictures:
            photos, features = Photos(pictures, self._model.view, progress), self._model.features
            plan = tuple(kind for kind in POOL_PLAN if kind in trained.recipe.augmentations)
            plan = fitting_plan(
                plan, len(pictures), len(self._model.classes), features, photos.decode_bytes
            )
            embedded, no_labels = embed(photos, teacher), [-1] * len(pictures)
            read = read_examples(photos, no_labels, features, self._model.head.vocabulary, plan, 0)
            self._pool = [picture for picture in read if picture.index in embedded]
            embeddings = np.array([embedded[picture.index] for picture in self._pool])
        self.labeller = Labeller(self._own, embeddings)

    def fit(
        self, taught: Sequence[Example], rows: Indices, scores: Embeddings, augment: bool
    ) -> Machine:
        """From `taught` and these `rows` of the pool, whose `scores` the teacher gave."""
        classes, labels = len(self._model.classes), _labels(taught)
        problem = self._trained.recipe.problem(taught, self._model.features, classes)
        own, hard = self._own[_rows(self._trained, taught)], np.eye(classes)[labels]
        soft = fit_heads(own, labels, [SOFT_PENALTY])[0].scores(own) + 1 / classes
        mixed = hard + SOFT_SHARE * (soft / soft[hard > 0].mean() - hard)
        copies = len(self._pool[0].histograms) if augment and self._pool else 1
        added = [histogram for row in rows for histogram in self._pool[row].histograms[:copies]]
        given = scores[rows].repeat(copies, 0)
        targets = 2 * np.vstack([mixed.repeat(problem.augmentations, 0), given]) - 1
        return self._solver(
            replace(
                problem,
                histograms=[*problem.histograms, *added],
                labels=np.concatenate([problem.labels, given.argmax(1)]),
                trust=(*problem.trust * len(taught), *[POOL_TRUST / copies] * len(added)),
                soft_targets=targets.astype(np.float32),
            )
        )

    def validate(self, fold: Fold[Example]) -> tuple[NDArray[np.float64], Embeddings]:
        """The student's and the teacher's scores of the held-out photos.

        The pool is labelled anew for each fold, so that no held-out label reaches the student.
        """
        taught, held_out = (_rows(self._trained, side) for side in (fold.taught, fold.held_out))
        own_scores, scores = self.labeller.scores(taught, _labels(fold.taught))
        # Labelled photos are often frames of the footage. A still scene repeats on both sides.
        prints = [p.fingerprint for p in self._pool]
        own_prints = np.array([example.fingerprint for example in self._trained.examples])
        seen, repeats = (has_duplicate(prints, own_prints[side]) for side in (taught, held_out))
        rows = np.flatnonzero(self.labeller.familiar(taught) & (seen | ~repeats))
        machine = self.fit(fold.taught, rows, scores, augment=False)
        return probe_scores(machine, fold.held_out, self._model.features), own_scores[held_out]

    def corrected(self, rows: Indices) -> int:
        """How many of these pictures the teacher is sure that the plain model has wrong."""
        labels = _labels(self._trained.examples)
        # Self-training would make it sure of foreign things too.
        scores = self.labeller.scores(np.arange(len(labels)), labels, rounds=())[1]
        sure = rows[leads_of(scores[rows]) >= SURE_MARGIN]
        if not len(sure):
            return 0
        pictures = [self._pool[row] for row in sure]
        plain = device_scores(self._trained.head.machine, pictures, self._model.features)
        return int((plain.argmax(1) != scores[sure].argmax(1)).sum())


def _embed_own(
    trained: TrainedWords, first: Teacher, progress: Progress
) -> tuple[Teacher, Embeddings]:
    """With the input range that tells the labelled photos apart best, where that is open."""
    photos = Photos(trained.dataset.paths, trained.model.view, progress)
    indices, labels = [example.index for example in trained.examples], _labels(trained.examples)
    tried = [
        (t, np.array([*embed(photos, t, indices).values()])) for t in (first, *first.alternatives)
    ]
    if photos.unreadable:
        raise EdgeNsvmError(f"{photos.paths[min(photos.unreadable)]}: it changed during training")
    if len(tried) == 1:
        return tried[0]
    folds = [Rows(_rows(trained, f.taught), _rows(trained, f.held_out)) for f in trained.folds]
    return min(tried, key=lambda pair: validate_head(pair[1], labels, folds).loss)


def _rows(trained: TrainedWords, examples: Sequence[Example]) -> Indices:
    places = {example.index: row for row, example in enumerate(trained.examples)}
    return np.array([places[example.index] for example in examples])


def _labels(examples: Sequence[Example]) -> Indices:
    return np.array([example.label for example in examples])
