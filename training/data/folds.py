"""Splitting the training photos for validation, with photos that belong together on one side.

Each class is split by the coarsest thing that can split it: days, then recordings, then groups of
near-duplicates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_nsvm.training.data.recordings import origins
from edge_nsvm.training.duplicates import group_duplicates

FOLDS = 5
MAX_GROUP_SHARE = 0.6
"""Holding out more near-duplicates at once would test a model that never saw the usual look."""
MAX_RECORDING_SHARE = 0.9
"""Of a class. The same limit for days and recordings, which are worth holding out for longer."""
LEAST_RECORDING = 3
"""With fewer photos to a day or a name, as in a downloaded set, those say nothing."""
_LEVELS = {"day": "days", "clip": "recordings", "folder": "subfolders"}

Indices: TypeAlias = NDArray[np.intp]
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Fold(Generic[T]):
    taught: Sequence[T]
    held_out: Sequence[T]

    def of(self: "Fold[int]", items: Sequence[U]) -> "Fold[U]":
        """The items that a fold of indices stands for."""
        return Fold([items[n] for n in self.taught], [items[n] for n in self.held_out])


@dataclass(frozen=True)
class Split:
    folds: tuple[Fold[int], ...]
    labels: Sequence[int]
    lookalike_labels: tuple[int, ...]
    """Classes whose photos are mostly near-duplicates, so that validation flatters them."""
    distinct_photos: int
    """With each group of near-duplicates counted once."""
    units: tuple[str, ...]
    """For each class, what is held out whole: "days", "recordings", "subfolders" or ""."""
    days: int
    """How many the photos are known to come from, or 0."""

    def first(self, photos: int) -> tuple[Fold[int], ...]:
        """The fewest folds that hold out this many photos and every class, or else all."""
        for count in range(1, len(self.folds)):
            labels = [self.labels[n] for fold in self.folds[:count] for n in fold.held_out]
            if len(labels) >= photos and len(set(labels)) == len(self.units):
                return self.folds[:count]
        return self.folds

    def scope(self, classes: Sequence[str] = ("",)) -> str:
        """In a sentence or two, what the validation accuracy predicts."""
        whole = " or ".join(unit for unit in _LEVELS.values() if unit in self.units)
        rest = [name for name, unit in zip(classes, self.units, strict=True) if not unit]
        if set(self.units) == {"days"}:
            return f"It held out whole days, of {self.days}, so it estimates a new day."
        said = f"It held out whole {whole}" if whole else ""
        if whole and rest:
            more = f" and {len(rest) - 3} more" if len(rest) > 3 else ""
            said += f", except of {', '.join(map(repr, rest[:3]))}{more}, mostly taken in one"
        said += ". " * bool(said)
        if self.days == 1:
            return f"{said}All the photos are from one day, so another day may be harder."
        none = "No class is" if len(classes) > 1 else "The photos are not"
        return said.strip() or (
            f"{none} known to span several days or recordings, so a new one may be harder."
        )


def split(
    paths: Sequence[Path],
    fingerprints: ArrayLike,
    labels: Sequence[int] | None = None,
    seed: int = 0,
    count: int = FOLDS,
) -> Split:
    """Two to `count` folds of indices into `paths`, which hold out each photo once.

    Every class needs two photos, and then every fold is taught every class. Without `labels`,
    the photos are one class.
    """
    labels = [0] * len(paths) if labels is None else labels
    own, classes = origins(paths, labels), np.array(labels)
    duplicates = group_duplicates(fingerprints, classes)
    random = np.random.default_rng(seed)
    places, units = np.full(len(paths), -1), [""] * (classes.max() + 1)
    for level, unit in _LEVELS.items():
        names = np.array([getattr(origin, level) for origin in own])
        for label in _place_recordings(names, classes, duplicates, places, count):
            units[label] = unit
    lookalikes = []
    for label in np.unique(classes[places < 0]):
        members = classes == label
        places[members], alike = _place_duplicates(duplicates[members], random, count)
        lookalikes += [int(label)] * alike
    folds = tuple(
        Fold(np.flatnonzero(places != place).tolist(), np.flatnonzero(places == place).tolist())
        for place in np.unique(places)
    )
    days = {origin.day for origin in own}
    known_days = 0 if "" in days and len(days) <= 2 else len(days - {""})
    distinct = int(duplicates.max()) + 1
    return Split(folds, labels, tuple(lookalikes), distinct, tuple(units), known_days)


def _place_recordings(
    names: NDArray[np.str_], labels: Indices, duplicates: Indices, places: Indices, count: int
) -> list[int]:
    """Give a fold to the photos of each class that `names` can split, and list those classes.

    A name goes to one fold in every class. Photos with no name go with their near-duplicates.
    """
    named = (names != "") & (places < 0)
    if named.sum() < LEAST_RECORDING * max(len(set(names[named])), 1):
        return []
    rows = np.flatnonzero(np.isin(labels, labels[named]))
    keys = np.where(named, np.unique(names, return_inverse=True)[1], -1 - duplicates)[rows]
    groups = np.unique(keys, return_inverse=True)[1]
    sizes, counts = np.bincount(labels), np.bincount(groups)
    members = np.split(rows[np.argsort(groups, kind="stable")], np.cumsum(counts)[:-1])
    # Large groups go first, each to the fold that has least of its classes.
    filled, tried = np.zeros((count, len(sizes))), places.copy()
    for group in np.argsort(-counts, kind="stable"):
        present = np.bincount(labels[members[group]], minlength=len(sizes))
        tried[members[group]] = place = (filled @ (present / sizes**2)).argmin()
        filled[place] += present
    largest = filled.max(0)
    split = (largest > 0) & (largest <= np.minimum(MAX_RECORDING_SHARE * sizes, sizes - 2))
    places[split[labels]] = tried[split[labels]]
    return [int(label) for label in np.flatnonzero(split)]


def _place_duplicates(
    groups: Indices, random: np.random.Generator, count: int
) -> tuple[Indices, bool]:
    """A fold for each photo of one class, and whether most of them are nearly alike."""
    _, own, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if alike := bool(sizes.max() > MAX_GROUP_SHARE * len(groups)):
        # Runs in file order are the best that is left: neighbouring frames stay together.
        large = own == sizes.argmax()
        own[large] = len(sizes) + np.arange(sizes.max()) * count // sizes.max()
        _, own, sizes = np.unique(own, return_inverse=True, return_counts=True)
    filled, places = random.random(count), np.zeros(len(sizes), np.intp)
    for group in np.argsort(-sizes + random.random(len(sizes))):
        places[group] = filled.argmin()
        filled[places[group]] += sizes[group]
    return places[own], alike
