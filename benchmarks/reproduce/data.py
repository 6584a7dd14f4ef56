"""Finds the published data sets in a folder, whichever of three layouts each has."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_nsvm.benchmarks.reproduce.lists import LIST_NAMES, Labelled, read_lists
from edge_nsvm.benchmarks.reproduce.voc import SETS_FOLDER, read_voc
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import list_folders
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.data.part_names import Split

TITLES = {
    "fmd": "FMD",
    "scene15": "Scene-15",
    "voc2007": "PASCAL VOC 2007",
    "mit67": "MIT Indoor-67",
    "hat": "HAT",
}
FOLDS = 3


@dataclass(frozen=True)
class DataSet:
    name: str
    train: Labelled
    test: Labelled

    @property
    def title(self) -> str:
        return TITLES[self.name]

    @property
    def paths(self) -> tuple[Path, ...]:
        return *self.train.paths, *self.test.paths


def find_sets(folder: Path, per_class: int | None = None) -> dict[str, DataSet]:
    """The sub-folders named in `TITLES`, cut to `per_class` images of each class if given."""
    present = {path.name.lower(): path for path in list_folders(folder)}
    sets = {name: _read(name, present[name], per_class) for name in TITLES if name in present}
    if not sets:
        raise EdgeNsvmError(f"{folder}: it has no folder named any of {', '.join(TITLES)}")
    return sets


def _read(name: str, folder: Path, per_class: int | None) -> DataSet:
    if (folder / SETS_FOLDER).is_dir():
        train, test = read_voc(folder)
    elif any((folder / first).is_file() for first, _ in LIST_NAMES):
        train, test = read_lists(folder)
    else:
        train, test = _read_folders(folder, "train"), _read_folders(folder, "test")
    if train.classes != test.classes or set(train.paths) & set(test.paths):
        raise EdgeNsvmError(f"{folder}: it needs separate train and test parts of the same classes")
    if per_class:
        train, test = _first(train, per_class), _first(test, per_class)
    for part, least in ((train, FOLDS), (test, 1)):
        for label, signs in zip(part.classes, part.signs.T, strict=True):
            if min((signs > 0).sum(), (signs < 0).sum()) < least:
                raise EdgeNsvmError(
                    f"{folder}: '{label}' needs {FOLDS} training images and a test image, "
                    "and as many without it"
                )
    return DataSet(name, train, test)


def _read_folders(folder: Path, split: Split) -> Labelled:
    found = read_classes(folder, split)
    signs = 2 * np.eye(len(found.classes), dtype=np.int8)[list(found.labels)] - 1
    return Labelled(found.classes, found.paths, signs.astype(np.int8))


def _first(part: Labelled, count: int) -> Labelled:
    positive = part.signs > 0
    kept = np.flatnonzero((positive & (positive.cumsum(axis=0) <= count)).any(axis=1))
    return Labelled(part.classes, tuple(part.paths[index] for index in kept), part.signs[kept])
