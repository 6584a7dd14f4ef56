"""From photos with marked objects to a model that finds and counts them."""

import logging
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.heads.locate import NOTHING, PICTURES
from edge_nsvm.models.heads.network import MAX_COUNTED, Network
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.data.depth import with_levels
from edge_nsvm.training.data.folds import Fold, Split, split
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks import Trained
from edge_nsvm.training.tasks.locate.matching import nearest_gaps
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from edge_nsvm.training.tasks.locate.thresholds import CROWD, Trial, carry_over, choose_peaks
from edge_nsvm.training.tasks.network.fitting import Augmentation
from edge_nsvm.training.tasks.network.model import (
    MAX_SIDE,
    MIN_SIDE,
    CellReader,
    Survey,
    head_model,
    survey,
)
from edge_nsvm.training.tasks.network.runs import Job, fit_all
from edge_nsvm.zones.cut import is_zone_picture

OBJECT_PIXELS = 20
"""The smallest class's shorter side at the working size: enough to part two that touch."""
GAP_PIXELS = 10
"""Three objects in four have at least this far to their nearest neighbour's centre."""
MAX_ENLARGEMENT = 1.75
LEAST_MARKS = 5
DILATIONS = ((1, 2, 4), (1, 3, 6), (1, 3, 9))
SCALES = (1.0, 0.85, 1.18, 0.92, 1.09, 0.8, 1.25)
"""Few photos get all of these, so that the network cannot learn their pixels by heart."""
_SAMPLES = 210
AUGMENTATION = Augmentation(upright=True, tint=0.4, noise=True)
STEPS = 800
"""For up to 50 photos with objects. More photos get more, up to `_MOST_STEPS`."""
_MOST_STEPS = 6000
_FOLDS, _TRIED_FOLDS = 3, 2
_TRIAL_SIDES = (112, 192, 320, 544, 896)
TRIAL_STEPS = 150
_PHOTOS_TO_VALIDATE_BY = 150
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
            for mark in marks:
                if not (mark.is_point or mark.optional):
                    sizes[mark.label].append(self._shape(index) * mark.size)
        return np.array([np.median(each or [np.zeros(2)], 0) for each in sizes.values()])

    def gap(self) -> float:
        """The lower quartile of the distance to a nearest neighbour, in the same shares."""
        gaps = []
        for index, marks in self.marks.items():
            centres = np.reshape([mark.centre for mark in marks], (-1, 2)) * self._shape(index)
            gaps.append(nearest_gaps(centres, np.array([mark.label for mark in marks], str)))
        return float(np.quantile(np.concatenate(gaps), 0.25, method="lower"))

    def _shape(self, index: int) -> NDArray[np.float64]:
        side = math.sqrt(self.surveyed.pixels(index))
        return np.array([each / side for each in self.surveyed.sizes[index]])

    def split(self, indices: Sequence[int]) -> tuple[Split, list[str]]:
        """Folds of these photos, and the kinds of photo that are spread over all folds.

        A photo goes with its rarest class, so that every fold learns and meets that class.
        """
        counts = Counter(mark.label for index in indices for mark in self.marks[index])
        own = [
            min((mark.label for mark in self.marks[i]), key=counts.__getitem__, default=NOTHING)
            for i in indices
        ]
        photos = Counter(own)
        usual = max(counts, key=photos.__getitem__)
        kinds, labels = np.unique([k if photos[k] > 1 else usual for k in own], return_inverse=True)
        paths = [self.photos.paths[index] for index in indices]
        prints = self.surveyed.fingerprints[np.isin(list(self.surveyed.sizes), indices)]
        return split(paths, prints, labels.tolist(), self.seed, _FOLDS), kinds.tolist()

    def samples(self, side: int, scales: Sequence[float]) -> dict[int, list[MarkedCells]]:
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
        boxes = side * self.boxes()

        def read(readers: list[CellReader], index: int, pixels: Pixels) -> list[MarkedCells]:
            marks = self.marks[index]
            return [MarkedCells(r.read(pixels), marks, self.classes, boxes) for r in readers]

        return self.photos.map("Reading", lambda: list(map(CellReader, sides)), read, indices)


def train(
    data: str | os.PathLike[str],
    *,
    seed: int = 0,
    view: View = _WHOLE,
    size: int | None = None,
    taught_on: str | None = None,
    progress: Progress = silent,
) -> Trained:
    """`size` is the side of a square with the working size's area. None lets the objects say.

    `taught_on` is "frames" or "zones". None asks the photos, which `cut` and `teach` tag.
    """
    lesson = _read_lesson(Path(data), view, seed, progress)
    classes, boxes = lesson.classes, lesson.boxes()
    side = size or _choose_side(lesson, boxes, progress)
    _warn_of_small(classes, side * boxes)
    largest = side * boxes.max()
    dilations = next((d for d in DILATIONS if 16 * sum(d) + 14 >= 1.25 * largest), DILATIONS[-1])
    samples = lesson.samples(side, SCALES[: max(3, _SAMPLES // len(lesson.marks))])
    positives = sum(bool(each[0].marks) for each in samples.values())
    steps = min(round(STEPS * max(1, positives / 50) ** 0.4), _MOST_STEPS)
    objects = sum(map(len, lesson.marks.values()))
    parts, kinds = lesson.split(list(samples))
    folds = [fold.of(list(samples.values())) for fold in parts.folds[:_TRIED_FOLDS]]
    job = Job(list(chain(*samples.values())), len(classes), dilations, steps, AUGMENTATION)
    if len(classes) == 1 and objects >= CROWD * len(lesson.marks):
        # A crowd faces both ways.
        job = replace(job, augmentation=replace(AUGMENTATION, unmirrored=0))
    jobs = [replace(job, samples=list(chain(*fold.taught)), steps=steps // 2) for fold in folds]
    network, *others = fit_all([job, *jobs], seed, "Training", progress)
    trials = _trials(others, folds)
    chosen = choose_peaks(trials, classes, side * boxes)
    head = carry_over(chosen, trials, network, _some(list(samples.values())), classes)
    taught_on = taught_on or _taught_on([lesson.photos.paths[index] for index in lesson.marks])

    shown = [{mark.label for mark in marks} or {NOTHING} for marks in lesson.marks.values()]
    counts = Counter(label for labels in shown for label in labels)
    model = head_model(
        replace(head, taught_on=taught_on),
        {name: counts[name] for name in (*classes, NOTHING)},
        side,
        lesson.photos.view,
        lesson.surveyed,
        float(chosen.f1.mean()),
    )
    figures = zip(classes, chosen.f1, chosen.error, chosen.bias, strict=True)
    scope, held_out = parts.scope(kinds), sum(len(fold.held_out) for _, fold in trials)
    summary = (
        f"Learned from {objects:,} objects in {len(lesson.marks):,} {PICTURES[taught_on]}.",
        f"The working size is that of {side}×{side} pixels, with a window of {network.window}.",
        f"Validation, on the {held_out} held-out photos that chose the thresholds:",
        *(
            f"  {name}: F1 {f1:.2f}, count error {error:.2f} a photo, bias {bias:+.2f}"
            for name, f1, error, bias in figures
        ),
        scope,
    )
    return Trained(model, [lesson.photos.paths[i] for i in lesson.marks], scope, summary)


def _taught_on(paths: Sequence[Path]) -> str:
    zones = sum(map(is_zone_picture, paths))
    if 0 < zones < len(paths):
        _log.warning(
            "%d of the %d photos are pictures of zones. Frames and zones show objects at "
            "different sizes, so teach only one of the two",
            zones,
            len(paths),
        )
    return "zones" if 2 * zones > len(paths) else "frames"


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
    """From the boxes and the crowding. Points have no size, so short trainings try several."""
    own = math.sqrt(np.median(list(map(lesson.surveyed.pixels, lesson.marks))))
    most = max(MIN_SIDE, min(MAX_SIDE, round(MAX_ENLARGEMENT * own)))
    sides = _thickness(boxes)
    thinnest = float(sides.min(where=sides > 0, initial=np.inf))
    needed = min(round(max(MIN_SIDE, OBJECT_PIXELS / thinnest, GAP_PIXELS / lesson.gap())), most)
    tried = sorted({min(each, most) for each in _TRIAL_SIDES if each >= needed} or {needed})
    if sides.all():
        return needed
    side, best = tried[0], -np.inf
    for trial in tried if len(tried) > 1 else ():
        samples = lesson.samples(trial, SCALES[:1])
        parts = lesson.split(list(samples))[0].folds[:_TRIED_FOLDS]
        folds = [fold.of(list(samples.values())) for fold in parts]
        job = Job((), len(lesson.classes), DILATIONS[0], TRIAL_STEPS, AUGMENTATION)
        jobs = [replace(job, samples=list(chain(*fold.taught))) for fold in folds]
        networks = fit_all(jobs, lesson.seed, f"Trying {trial} pixels", progress)
        chosen = choose_peaks(_trials(networks, folds), lesson.classes, trial * boxes)
        if (merit := float(chosen.merit.mean())) > best + 0.02:
            side, best = trial, merit
        elif best > 0.3:
            break
    return side


def _trials(networks: Sequence[Network], folds: Sequence[Fold[list[MarkedCells]]]) -> list[Trial]:
    parts = [Fold(_some(fold.taught), _some(fold.held_out)) for fold in folds]
    return list(zip(networks, parts, strict=True))


def _some(photos: Sequence[Sequence[MarkedCells]]) -> list[MarkedCells]:
    """Enough to validate by, at the working size itself."""
    return [scales[0] for scales in photos[:: len(photos) // _PHOTOS_TO_VALIDATE_BY + 1]]
