"""Classifying a labelled folder, photo by photo, exactly as `run` would."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.result import Result
from edge_nsvm.pictures.folders import as_taught
from edge_nsvm.pictures.images import read_image
from edge_nsvm.pictures.zones import steadied
from edge_nsvm.power import Spent, open_energy
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.data.frames import with_clip_frames
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.evaluation.looking import look_at

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    path: Path
    truth: str
    result: Result
    spent: Spent
    fingerprint: NDArray[np.uint8]
    withheld: bool = False
    """It is unknown only because its confidence is under its class's threshold."""
    pose: ViewPose | None = None
    lost: bool = False

    @property
    def correct(self) -> bool:
        return self.result.nearest == self.truth


@dataclass(frozen=True)
class Outcomes:
    classes: tuple[str, ...]
    """The model's."""
    taught: tuple[Outcome, ...]
    """At least one."""
    untaught: tuple[Outcome, ...]
    """Photos of classes that the model lacks, for which the right answer is unknown."""
    skipped: tuple[Path, ...]
    thresholds: Mapping[str, float] = field(default_factory=dict)


def classify_folder(data: Path, classifier: Classifier, progress: Progress = silent) -> Outcomes:
    dataset = read_classes(data, "test", classifier.classes)
    dataset = with_clip_frames(dataset, classifier.model.view, progress)
    classes = tuple(classifier.classes)
    names = [as_taught(name, classes) for name in dataset.classes]
    if not set(names) & set(classes):
        raise EdgeNsvmError(
            f"{data}: none of its classes ({', '.join(names)}) is one of the model's "
            f"({', '.join(classes)}). Name the folders as they were named in training."
        )
    outcomes, skipped, lenient = [], [], classifier.without_thresholds()
    with open_energy() as energy:
        for done, (path, label) in enumerate(zip(dataset.paths, dataset.labels, strict=True), 1):
            try:
                pixels = read_image(path, levels=classifier.model.view.levels)
            except EdgeNsvmError as error:
                _log.warning("Skipped %s", error)
                skipped.append(path)
            else:
                energy.take()  # Decoding is not the model's cost.
                result, pose, lost = look_at(classifier, pixels)
                spent = energy.take()
                seen = fingerprint(classifier.model.view.apply(steadied(pixels, pose)))
                unsure = result.confidence < classifier.thresholds.get(result.nearest, 0)
                withheld = unsure and not look_at(lenient, pixels).result.unknown
                outcomes.append(
                    Outcome(path, names[label], result, spent, seen, withheld, pose, lost)
                )
            progress("Evaluating", done, len(dataset.paths))
    taught = tuple(outcome for outcome in outcomes if outcome.truth in classes)
    if not taught:
        raise EdgeNsvmError(f"{data}: no photo of the model's classes could be read")
    untaught = tuple(outcome for outcome in outcomes if outcome.truth not in classes)
    return Outcomes(classes, taught, untaught, tuple(skipped), classifier.thresholds)
