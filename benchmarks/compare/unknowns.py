"""How much of what was never taught is called unknown."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.conditions import blank_frames, covered_frames
from edge_nsvm.benchmarks.compare.sets import Figures, Places
from edge_nsvm.common.progress import Progress
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN, SHARES
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.tasks.classify.trainer import train

KEPT = 0.95
PHOTOS = 600
HELD_OUT_EVERY = 3
PHOTOS_PER_CLASS_BESIDE_HELD_OUT = 30


def measure_unknowns(places: Places, progress: Progress) -> Figures:
    tests = {name: sets.sample(test, PHOTOS) for name, _, test in places.sets()}
    photos = {name: sets.pixels_of(test) for name, test in tests.items()}
    empty = {"blank": list(blank_frames()), "covered": list(covered_frames())}
    figures: Figures = {profile: {} for profile in sets.PROFILES}
    for done, (name, taught, _) in enumerate(places.sets(), 1):
        known = photos[name]
        foreign = {other: found for other, found in photos.items() if other != name}
        if all((np.atleast_3d(p) == _grey(p)[..., None]).all() for p in known):
            # Colour alone would give these away.
            foreign |= {f"{other}, grey": list(map(_grey, p)) for other, p in foreign.items()}
        for profile in sets.PROFILES:
            model = load_model(places.model(name, profile))
            strictness = strictness_keeping(model, known)
            figures[profile][name] = {
                "kept": 1 - _rate(model, strictness, known),
                "foreign": {other: _rate(model, strictness, p) for other, p in foreign.items()},
                "held_out": _held_out_rate(profile, taught, tests[name].labels, known),
                "kept_by_default": 1 - _rate(model, DEFAULT_UNKNOWN, known),
            } | {kind: _rate(model, DEFAULT_UNKNOWN, frames) for kind, frames in empty.items()}
        progress("Unknowns", done, len(sets.SETS))
    return figures


def strictness_keeping(model: Model, known: Sequence[Pixels]) -> float:
    """The strictest `unknown` setting that keeps `KEPT` of these photos, by bisection."""
    low, high, allowed = 0.0, SHARES[-1], int((1 - KEPT) * len(known) + 1e-9)
    for _ in range(14):
        middle = (low + high) / 2
        rejected = _rejected(model, middle, known)
        if len(rejected) <= allowed:
            low = middle
        else:
            # A photo kept at this setting is kept at every milder one.
            high, known = middle, rejected
    return low


def _held_out_rate(
    profile: str, taught: Dataset, labels: Sequence[int], photos: Sequence[Pixels]
) -> float:
    kept = [c for c in range(len(taught.classes)) if (c + 1) % HELD_OUT_EVERY]
    rows = sets.rows_per_class(taught, PHOTOS_PER_CLASS_BESIDE_HELD_OUT)
    part = sets.subset(taught, rows[np.isin(np.array(taught.labels)[rows], kept)])
    classes = tuple(taught.classes[c] for c in kept)
    fewer = Dataset(classes, part.paths, tuple(map(kept.index, part.labels)))
    model = train(fewer, profile=profile).model
    known, new = (
        [photo for photo, label in zip(photos, labels, strict=True) if (label in kept) == side]
        for side in (True, False)
    )
    return _rate(model, strictness_keeping(model, known), new)


def _rejected(model: Model, strictness: float, photos: Sequence[Pixels]) -> list[Pixels]:
    with Classifier(model, unknown=strictness) as classifier:
        return [photo for photo in photos if classifier.classify(photo).unknown]


def _rate(model: Model, strictness: float, photos: Sequence[Pixels]) -> float:
    return len(_rejected(model, strictness, photos)) / len(photos)


def _grey(photo: Pixels) -> Pixels:
    return cast(Pixels, cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)) if photo.ndim == 3 else photo
