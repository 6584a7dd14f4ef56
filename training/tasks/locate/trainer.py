"""From photos with marked objects to a model that finds and counts them."""

import logging
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.heads.locate import NOTHING, Locator
from edge_nsvm.models.heads.network import MAX_COUNTED, Network
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.depth import with_levels
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks import Trained
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from edge_nsvm.training.tasks.locate.thresholds import Validated, choose_peaks
from edge_nsvm.training.tasks.network import reference
from edge_nsvm.training.tasks.network.model import (
    MAX_SIDE,
    MIN_SIDE,
    CellReader,
    Survey,
    head_model,
    survey,
)
from edge_nsvm.training.tasks.network.runs import FOLDS, Job, fit_all, folds_of

OBJECT_PIXELS = 20
"""The smallest class's shorter side at the working size: enough to part two that touch."""
MAX_ENLARGEMENT = 1.75
LEAST_MARKS = 5
DILATIONS = ((1, 1, 2), (1, 2, 4), (1, 3, 6), (1, 3, 9))
SCALES = (1.0, 0.85, 1.18)
STEPS = 400
"""For up to 50 photos with objects. More photos get more, up to `_MOST_STEPS`."""
_MOST_STEPS = 4000
_TRIAL_SIDES = (112, 192, 320, 544, 896)
_TRIAL_STEPS = 150
_PHOTOS_TO_VALIDATE_BY = 100
_CELL_BYTES = 128 << 20
_WHOLE = View()

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Lesson:
    """The readable photos and their marks, in shares of the view."""

    photos: Photos
    marks: dict[int, list[Mark]]
    classes: tuple[str, ...]
    surveyed: Survey
    seed: int

    def boxes(self) -> NDArray[np.float64]:
        """Each class's median width and height, as shares of the working size's mean side."""
        sizes: dict[str, list[NDArray[np.float64]]] = {name: [] for name in self.classes}
        for index, marks in self.marks.items():
            shape = np.array(self.surveyed.sizes[index]) / math.sqrt(self.surveyed.pixels(index))
            for mark in marks:
                if not (mark.is_point or mark.optional):
                    sizes[mark.label].append(shape * mark.size)
        return np.array([np.median(each or [np.zeros(2)], 0) for each in sizes.values()])

    def samples(self, side: int, scales: Sequence[float]) -> list[list[MarkedCells]]:
        """For each photo, a sample at each scale that there is memory for."""
        most = _CELL_BYTES * 4 // (3 * side**2)
        indices = list(self.marks)
        if len(indices) > most:
            _log.warning("At this working size, training takes %d of the photos", most)
            # Those with objects are the scarcer lesson, so they are four times as likely.
            draws = np.random.default_rng(self.seed).random(len(indices))
            draws /= [4 if self.marks[index] else 1 for index in indices]
            indices = sorted(indices[i] for i in draws.argsort()[:most])
        sides = [min(round(side * scale), MAX_SIDE) for scale in scales[: most // len(indices)]]

        def read(readers: list[CellReader], index: int, pixels: Pixels) -> list[MarkedCells]:
            return [MarkedCells(r.read(pixels), self.marks[index], self.classes) for r in readers]

        found = self.photos.map("Reading", lambda: list(map(CellReader, sides)), read, indices)
        return list(found.values())


def train(
    data: str | os.PathLike[str],
    *,
    seed: int = 0,
    view: View = _WHOLE,
    size: int | None = None,
    progress: Progress = silent,
) -> Trained:
    """`size` is the side of a square with the working size's area. None lets the objects say."""
    lesson = _read_lesson(Path(data), view, seed, progress)
    classes, boxes = lesson.classes, lesson.boxes()
    side = size or _choose_side(lesson, boxes, progress)
    _warn_of_small(classes, side * boxes)
    largest = side * (boxes.max() if boxes.all() else max(boxes.max(), 80 / side))
    dilations = next((d for d in DILATIONS if 16 * sum(d) + 14 >= 1.25 * largest), DILATIONS[-1])
    samples = lesson.samples(side, SCALES)
    positives = sum(bool(each[0].marks) for each in samples)
    steps = min(round(STEPS * max(1, positives / 50) ** 0.6), _MOST_STEPS)
    whole = Job([each for scales in samples for each in scales], len(classes), dilations, steps)
    jobs, parts = _validation(
        samples, whole, 1 if positives > 3 * _PHOTOS_TO_VALIDATE_BY else FOLDS
    )
    network, *others = fit_all([whole, *jobs], seed, "Training", progress)
    chosen = _validate(others, parts, classes, side * boxes)

    shown = [{mark.label for mark in marks} or {NOTHING} for marks in lesson.marks.values()]
    counts = Counter(label for labels in shown for label in labels)
    model = head_model(
        Locator(network, chosen.peaks, lesson.surveyed.photo_pixels),
        {name: counts[name] for name in (*classes, NOTHING)},
        side,
        lesson.photos.view,
        lesson.surveyed,
        float(chosen.f1.mean()),
    )
    objects = sum(map(len, lesson.marks.values()))
    scores = ", ".join(f"{name} {f1:.2f}" for name, f1 in zip(classes, chosen.f1, strict=True))
    summary = (
        f"Learned from {objects:,} objects in {len(lesson.marks):,} photos.",
        f"The working size is that of {side}×{side} pixels, with a window of {network.window}.",
        f"Validation F1: {scores} (on {sum(map(len, parts))} held-out photos).",
    )
    return Trained(model, [lesson.photos.paths[i] for i in lesson.marks], "", summary)


def _read_lesson(data: Path, view: View, seed: int, progress: Progress) -> _Lesson:
    marked = read_marked(data, "train")
    paths = [each.path for each in marked]
    photos = Photos(paths, with_levels(view, paths), progress)
    surveyed = survey(photos)
    seen = {i: [mark.seen_through(view) for mark in marked[i].marks] for i in surveyed.sizes}
    seen = {index: [mark for mark in marks if mark.is_inside] for index, marks in seen.items()}
    counts = Counter(mark.label for marks in seen.values() for mark in marks if not mark.optional)
    classes = tuple(sorted(name for name in counts if counts[name] >= LEAST_MARKS))
    marks = {index: [m for m in found if m.label in classes] for index, found in seen.items()}
    if sum(map(bool, marks.values())) < 2:
        raise EdgeNsvmError(
            f"{data}: training needs {LEAST_MARKS} marked objects of a class, in two photos or "
            f"more, and a few dozen are better. There are {counts.total()} in view"
        )
    if len(classes) > MAX_COUNTED:
        raise EdgeNsvmError(f"{data}: {len(classes)} classes are over the limit of {MAX_COUNTED}")
    if NOTHING in classes:
        raise EdgeNsvmError(
            f"{data}: '{NOTHING}' is the label of an empty picture. Rename the class"
        )
    for name in classes:
        if twins := [other for other in classes if other > name and other.lower() == name.lower()]:
            _log.warning(
                "'%s' and '%s' are two classes. If they are one, spell it alike", name, twins[0]
            )
    for name in sorted(counts.keys() - set(classes)):
        _log.warning(
            "Left out '%s': it has %d marks, and needs %d", name, counts[name], LEAST_MARKS
        )
    return _Lesson(photos, marks, classes, surveyed, seed)


def _thickness(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each class, or 0 for points. A thin object need not be as thick as a round one."""
    return np.asarray(np.maximum(boxes.min(1), boxes.max(1) / 8), np.float64)


def _warn_of_small(classes: Sequence[str], box_pixels: NDArray[np.float64]) -> None:
    for name, pixels in zip(classes, _thickness(box_pixels), strict=True):
        if 0 < pixels < 0.6 * OBJECT_PIXELS:
            _log.warning(
                "'%s' is only %d pixels across at this working size. Move closer or use --crop, "
                "or many will be missed.",
                name,
                pixels,
            )


def _choose_side(lesson: _Lesson, boxes: NDArray[np.float64], progress: Progress) -> int:
    """From the boxes. Points have no size, so for them short trainings try several."""
    own = math.sqrt(np.median(list(map(lesson.surveyed.pixels, lesson.marks))))
    most = max(MIN_SIDE, min(MAX_SIDE, round(MAX_ENLARGEMENT * own)))
    needed = MIN_SIDE
    if boxes.any():
        sides = _thickness(boxes)
        needed = min(max(MIN_SIDE, round(OBJECT_PIXELS / float(sides[sides > 0].min()))), most)
        if boxes.any(1).all():
            return needed
    side, best = needed, -1.0
    for trial in sorted({min(max(each, needed), most) for each in _TRIAL_SIDES}):
        samples = lesson.samples(trial, SCALES[:1])
        job = Job((), len(lesson.classes), DILATIONS[1], _TRIAL_STEPS)
        jobs, parts = _validation(samples, job, 2)
        networks = fit_all(jobs, lesson.seed, f"Trying {trial} pixels", progress)
        f1 = float(_validate(networks, parts, lesson.classes, trial * boxes).f1.mean())
        if f1 > best + 0.02:
            side, best = trial, f1
        elif best > 0.5:
            break
    return side


def _validation(
    samples: Sequence[Sequence[MarkedCells]], job: Job, count: int
) -> tuple[list[Job], list[list[MarkedCells]]]:
    """Up to `count` jobs like `job`, and the photos that each leaves out."""
    counts = Counter(mark.label for each in samples for mark in each[0].marks)
    # A photo goes with its rarest class, so that every fold learns and meets that class.
    folds = folds_of([min((counts[m.label] for m in s[0].marks), default=0) for s in samples])
    if len({fold for fold, each in zip(folds, samples, strict=True) if each[0].marks}) < 2:
        folds = np.cumsum([bool(each[0].marks) for each in samples]) % 2
    jobs, parts = [], []
    for fold in np.unique(folds)[:count]:
        taught = [each for i in np.flatnonzero(folds != fold).tolist() for each in samples[i]]
        held_out = [samples[i][0] for i in np.flatnonzero(folds == fold).tolist()]
        jobs.append(replace(job, samples=taught))
        parts.append(held_out[:: len(held_out) // (3 * _PHOTOS_TO_VALIDATE_BY) + 1])
    return jobs, parts


def _validate(
    networks: Sequence[Network],
    parts: Sequence[Sequence[MarkedCells]],
    classes: Sequence[str],
    boxes: NDArray[np.float64],
) -> Validated:
    pairs = zip(networks, parts, strict=True)
    outputs = [(reference.outputs(net, each.cells), each) for net, part in pairs for each in part]
    return choose_peaks(outputs, classes, boxes)
