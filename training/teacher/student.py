"""Teaching a trained model's words from unlabelled pictures, where validation bears that out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.models.machine import Machine
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.augmentations import Augmentation, mirrored
from edge_nsvm.training.backbone.head import Rows, validate_head
from edge_nsvm.training.calibration import fit_temperature
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.duplicates import fingerprint, has_duplicate
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.examples import Example
from edge_nsvm.training.folds import Fold
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.solver import Solver, nsvm
from edge_nsvm.training.solver.packed import pack
from edge_nsvm.training.teacher.embedding import embed
from edge_nsvm.training.teacher.labelling import Indices, Labeller, margins
from edge_nsvm.training.teacher.networks import Embeddings, Teacher
from edge_nsvm.training.trainer import Trained, device_scores

MAX_PICTURES = 10_000
POOL_TRUST = 4.0
"""Of an unlabelled picture's histograms together: as much as a labelled photo and its mirror."""
SURE_MARGIN = 0.5
LEAST_CORRECTED = 0.01


@dataclass(frozen=True)
class Taught:
    """Accuracies are means over classes, on held-out photos with the user's own labels."""

    trained: Trained
    """What to use: the model that the teacher taught if `kept`, and otherwise the plain one."""
    kept: bool
    teacher: str
    pictures: int
    counts: tuple[int, ...]
    """How many of the pictures the teacher gave to each class. The others resembled none."""
    plain_accuracy: float
    taught_accuracy: float
    teacher_accuracy: float
    corrected: int
    """The pictures that the teacher is sure of, and that the plain model calls something else."""

    def summary(self) -> str:
        classes, used = self.trained.model.classes, sum(self.counts)
        shares = sorted(zip(self.counts, classes, strict=True), reverse=True)
        listed = ", ".join(f"{count:,} {name}" for count, name in shares[:6])
        lines = [
            f"{self.teacher} labelled {used:,} of {self.pictures:,} unlabelled pictures"
            + (f": {listed}{', …' if len(shares) > 6 else ''}." if used else ".")
        ]
        if used < self.pictures:
            lines.append(
                f"It left out {self.pictures - used:,} that look like none of the classes."
            )
        lines.append(
            f"On your own held-out photos: {self.plain_accuracy:.1%} without the teacher, "
            f"{self.taught_accuracy:.1%} with it, and {self.teacher_accuracy:.1%} for the teacher."
        )
        if not self.kept:
            lines.append("The teacher gained nothing, so the plain model is kept.")
        elif gain := self.taught_accuracy - self.plain_accuracy:
            lines.append(f"The teacher gained {100 * gain:.1f} points.")
        else:
            lines.append(
                "Your photos cannot tell the two apart. The taught model is kept, since the plain "
                f"one contradicts the teacher on {self.corrected:,} pictures that it is sure of."
            )
        return "\n".join(lines)


def add_teacher(
    trained: Trained,
    pictures: Sequence[Path],
    teacher: Teacher,
    *,
    solver: Solver = nsvm.solve,
    progress: Progress = silent,
) -> Taught:
    """Only the weights and their temperature change, so the model keeps its size and speed.

    What counts as unknown is still learned from the labelled photos alone, so that foreign
    things in the footage do not become known.
    """
    require_range("the number of unlabelled pictures", len(pictures), 1, MAX_PICTURES)
    model, features = trained.model, trained.model.features
    if model.backbone:
        raise EdgeNsvmError("add the teacher first, and then the backbone")
    teacher, own = _embed_own(trained, teacher, progress)
    photos = Photos(pictures, model.view, progress)
    embedded = embed(photos, teacher)
    pool = _read_pool(trained, photos, list(embedded))
    labeller = Labeller(own, np.array([embedded[picture.index] for picture in pool]))
    prints = np.array([picture.fingerprint for picture in pool])

    def fit(taught: Sequence[Example], rows: Indices, scores: Embeddings, copies: int) -> Machine:
        problem = trained.recipe.problem(taught, features, len(model.classes))
        soft = scores[rows].repeat(copies, 0)
        added = [histogram for row in rows for histogram in pool[row].histograms[:copies]]
        trust = (*problem.trust * len(taught), *[POOL_TRUST / copies] * len(added))
        return solver(
            replace(
                problem,
                histograms=[*problem.histograms, *added],
                labels=np.concatenate([problem.labels, soft.argmax(1)]),
                trust=trust,
                soft_targets=2 * soft - 1,
            )
        )

    def validate(fold: Fold) -> tuple[NDArray[np.float64], Embeddings]:
        """Neither the teacher nor the words see the held-out labels, nor the words the photos."""
        taught, held_out = (_rows(trained, side) for side in (fold.taught, fold.held_out))
        own_scores, scores = labeller.scores(taught, _labels(fold.taught))
        # Labelled photos are often frames of the footage. A still scene repeats on both sides.
        seen, repeats = (has_duplicate(prints, model.fingerprints[r]) for r in (taught, held_out))
        rows = np.flatnonzero(labeller.familiar(taught) & (seen | ~repeats))
        machine = fit(fold.taught, rows, scores, 1)
        return device_scores(machine, fold.held_out, features), own_scores[held_out]

    validated = []
    progress("Learning from it", 0, len(trained.folds) + 1)
    with ThreadPoolExecutor(usable_cores()) as threads:
        try:
            for part in threads.map(validate, trained.folds):
                validated.append(part)
                progress("Learning from it", len(validated), len(trained.folds) + 1)
        finally:
            threads.shutdown(cancel_futures=True)
    held_out_scores, teacher_scores = map(np.vstack, zip(*validated, strict=True))
    truth = _labels([example for fold in trained.folds for example in fold.held_out])
    accuracy = mean_class_accuracy(truth, held_out_scores.argmax(1))
    teacher_accuracy = mean_class_accuracy(truth, teacher_scores.argmax(1))

    everyone, labels = np.arange(len(own)), _labels(trained.examples)
    rows, scores = np.flatnonzero(labeller.familiar(everyone)), labeller.scores(everyone, labels)[1]
    corrected = _corrected(trained, pool, labeller, rows)
    if np.isclose(accuracy, trained.accuracy):
        # Photos of one sitting are often all right either way, and say nothing of other days.
        accuracy = trained.accuracy
        kept = teacher_accuracy >= accuracy - 1e-9 and corrected > LEAST_CORRECTED * len(rows)
    else:
        kept = accuracy > trained.accuracy and len(rows) > 0
    result = trained
    if kept:
        model = replace(
            model,
            machine=fit(trained.examples, rows, scores, len(pool[0].histograms)),
            sharpness=1 / fit_temperature(held_out_scores, truth),
            validation_accuracy=accuracy,
        )
        result = replace(trained, model=model, held_out_scores=held_out_scores)
    progress("Learning from it", len(trained.folds) + 1, len(trained.folds) + 1)
    counts = tuple(np.bincount(scores[rows].argmax(1), minlength=len(model.classes)).tolist())
    accuracies = trained.accuracy, accuracy, teacher_accuracy
    return Taught(result, kept, teacher.name, len(pool), counts, *accuracies, corrected)


def _embed_own(trained: Trained, first: Teacher, progress: Progress) -> tuple[Teacher, Embeddings]:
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


def _read_pool(trained: Trained, photos: Photos, indices: Sequence[int]) -> list[Example]:
    """Footage has poor pictures of its own, so of the augmentations only mirroring is made."""
    model, mirror = trained.model, Augmentation.MIRRORED in trained.recipe.augmentations

    def read(extractor: Extractor, index: int, pixels: Pixels) -> Example:
        shown = (pixels, mirrored(pixels)) if mirror else (pixels,)
        histograms = tuple(pack(extractor.extract(each)) for each in shown)
        return Example(
            index, label=-1, histograms=histograms, fingerprint=fingerprint(pixels), detail=0
        )

    def new_extractor() -> Extractor:
        return Extractor(model.features, model.vocabulary, start_workers())

    return list(photos.map("Reading pictures", new_extractor, read, indices).values())


def _corrected(trained: Trained, pool: Sequence[Example], labeller: Labeller, rows: Indices) -> int:
    """Sure from the labelled photos alone: self-training makes it sure of foreign things too."""
    labels, model = _labels(trained.examples), trained.model
    scores = labeller.scores(np.arange(len(labels)), labels, rounds=())[1]
    sure = rows[margins(scores[rows]) >= SURE_MARGIN]
    if not len(sure):
        return 0
    plain = device_scores(model.machine, [pool[row] for row in sure], model.features)
    return int((plain.argmax(1) != scores[sure].argmax(1)).sum())


def _rows(trained: Trained, examples: Sequence[Example]) -> Indices:
    places = {example.index: row for row, example in enumerate(trained.examples)}
    return np.array([places[example.index] for example in examples])


def _labels(examples: Sequence[Example]) -> Indices:
    return np.array([example.label for example in examples])
