"""From photos of good parts, and any of bad ones, to a model that finds defects."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.heads.anomaly import ANOMALOUS, GOOD, Inspector
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.data.depth import with_levels
from edge_nsvm.training.data.folds import split
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks import Trained
from edge_nsvm.training.tasks.anomaly import scoring
from edge_nsvm.training.tasks.anomaly.defects import Fault, cut_fault, spoil
from edge_nsvm.training.tasks.anomaly.dismissals import HEADROOM, dismiss
from edge_nsvm.training.tasks.anomaly.lessons import Lessons
from edge_nsvm.training.tasks.anomaly.limit import limit_for, odd_above
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from edge_nsvm.training.tasks.anomaly.samples import Framing, Photo, pictures_of
from edge_nsvm.training.tasks.anomaly.screening import screen
from edge_nsvm.training.tasks.anomaly.validation import Trials, Validation, looks_needed
from edge_nsvm.training.tasks.anomaly.weighing import UNIT
from edge_nsvm.training.tasks.network.model import head_model, survey

FALSE_ALARMS = 0.02
LEAST_PHOTOS = 20
_FOLDS = 4
_MOST_PHOTOS = 600
_TRIALS = 100
_CLEAR_LEAD = 0.95
"""Bad photos that score so far over the good ones have nothing to teach."""
_NAMED = 5
_WHOLE = View()


@dataclass(frozen=True)
class Room:
    """What the model's tables may hold."""

    looks: int = 32
    dismissed: int = 48


LARGE, SMALL = Room(), Room(4, 8)


def train(
    data: str | os.PathLike[str],
    *,
    seed: int = 0,
    view: View = _WHOLE,
    size: int | None = None,
    false_alarms: float = FALSE_ALARMS,
    room: Room = LARGE,
    progress: Progress = silent,
) -> Trained:
    """`false_alarms` is the share of good photos that may be called anomalous.

    `size` is the side of a square with the working size's area.
    """
    require_range("the share of false alarms", false_alarms, 1e-4, 0.5)
    parts = read_parts(Path(data), "train")
    paths = parts.good
    if len(paths) >= LEAST_PHOTOS:
        photos = Photos(paths, with_levels(view, paths), progress)
        surveyed = survey(photos, photos.sample(_MOST_PHOTOS, seed))
        paths = [paths[index] for index in surveyed.sizes]
    if len(paths) < LEAST_PHOTOS:
        raise EdgeNsvmError(
            f"{data}: training needs {LEAST_PHOTOS} readable photos of good parts, and a hundred "
            f"are better. There are {len(paths)}"
        )
    photos = Photos(paths, photos.view, progress)
    framing = Framing.of(photos, surveyed, size)
    read = framing.read(photos, seed)
    good = list(read.values())
    faulty = Photos(parts.bad, photos.view, progress)
    bad = list(framing.read(faulty, seed).values())

    odd, varied = screen(good)
    kept = [index for index, photo in read.items() if photo not in odd]
    ordinary = [read[index] for index in kept]
    held = split([paths[n] for n in kept], surveyed.fingerprints[kept], seed=seed, count=_FOLDS)
    folds = sorted((fold.of(ordinary) for fold in held.folds), key=lambda fold: -len(fold.taught))
    lessons = Lessons(folds[0].taught, framing, seed, progress)
    trials = _trials(pictures_of(folds[0].held_out) or pictures_of(ordinary), framing, seed)
    looks = (
        room.looks if varied or framing.alignment else looks_needed(folds[0], trials, room.looks)
    )
    validation = Validation(folds, odd, lessons.teach_defects(), looks, trials)
    if bad and validation.lead(bad) < _CLEAR_LEAD and (faults := _faults(bad, validation)):
        validation.add_faults(lessons.teach_faults(faults), bad)

    scores = validation.scores()
    odd_score = odd_above(scores.max(1))
    own, moved = scores[scores.max(1) <= odd_score].T
    limit = (limit_for(own, false_alarms) + limit_for(moved, false_alarms)) / 2
    usual = round(np.median(own))
    margin = max(round(limit - usual), UNIT // 2)
    head = validation.head(framing.brightness, usual + margin, margin, false_alarms)
    highest = {photo: scoring.scores(head, photo.own).max() for photo in good}
    alarms = [photo for photo in good if highest[photo] > head.limit - HEADROOM * margin]
    dismissed = dismiss(head, alarms, ordinary, room.dismissed)
    head = replace(head, alignment=framing.alignment, dismissed=dismissed)

    side, unlike = framing.side, [photo for photo in alarms if highest[photo] > odd_score]
    summary = [
        f"Learned from {len(good)} good photos, at the size of {side}×{side} pixels.",
        *["The part lies differently each time, so it is aligned first."] * bool(head.alignment),
        f"Validation set the limit, for {100 * false_alarms:g}% false alarms. {held.scope()}",
        *_remarks(head, unlike, alarms, bad),
    ]
    counts, passed = {GOOD: len(good), ANOMALOUS: len(bad)}, float(np.mean(own <= head.limit))
    model = head_model(head, counts, side, photos.view, surveyed, passed)
    return Trained(model, paths, held.scope(), tuple(summary))


def _trials(pictures: Sequence[Pixels], framing: Framing, seed: int) -> Trials:
    random, reader = np.random.default_rng([seed, 1]), framing.reader()
    spoiled = (spoil(pictures[n % len(pictures)], 1, random) for n in range(_TRIALS))
    return [(reader.read(picture), mask) for picture, mask in spoiled if mask.any()]


def _faults(bad: Sequence[Photo], validation: Validation) -> list[Fault]:
    """Each bad photo's most unusual region. Where none stands out, the guess would teach a good
    surface as a fault."""
    weights, least, faults = validation.weights, np.quantile(validation.scores(), 0.75), []
    for photo in bad:
        scores = weights.scores(validation.maps(photo.own))
        if photo.picture is not None and scores.max() > least:
            faults.append(cut_fault(photo.picture, scores))
    return faults


def _remarks(
    head: Inspector, odd: Sequence[Photo], alarms: Sequence[Photo], bad: Sequence[Photo]
) -> list[str]:
    def fails(photo: Photo) -> bool:
        return bool(scoring.scores(head, photo.own).max() > head.limit)

    remarks = []
    if odd:
        remarks.append(f"Unlike all the other good photos: {_names(odd)}. Remove any that is bad.")
    if failing := list(filter(fails, alarms)):
        remarks.append(f"Too different to pass: {_names(failing)}. If good, add more such photos.")
    if bad:
        missed = [photo for photo in bad if not fails(photo)]
        caught = f"It catches {len(bad) - len(missed)} of {len(bad)} bad photos"
        remarks.append(f"{caught}, and misses {_names(missed)}." if missed else f"{caught}.")
    return remarks


def _names(photos: Sequence[Photo]) -> str:
    more = f" and {len(photos) - _NAMED} more" if len(photos) > _NAMED else ""
    return ", ".join(str(Path(*photo.path.parts[-2:])) for photo in photos[:_NAMED]) + more
