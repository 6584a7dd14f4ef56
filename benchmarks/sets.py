"""Seeded parts of a labelled set, and a folder of links to them."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import image_size, read_image
from edge_nsvm.training.data.annotations.folder import Marked
from edge_nsvm.training.data.folders import Dataset


def rows_per_class(dataset: Dataset, count: int | None, seed: int = 0) -> NDArray[np.intp]:
    labels, random = np.array(dataset.labels), np.random.default_rng(seed)
    chosen = [random.permutation(np.flatnonzero(labels == c))[:count] for c in np.unique(labels)]
    return np.sort(np.concatenate(chosen))


def subset(dataset: Dataset, rows: NDArray[np.intp]) -> Dataset:
    paths, labels = zip(*((dataset.paths[i], dataset.labels[i]) for i in rows), strict=True)
    return replace(dataset, paths=paths, labels=labels)


def sample(dataset: Dataset, photos: int) -> Dataset:
    """About this many, the same number from each class."""
    return subset(dataset, rows_per_class(dataset, max(1, photos // len(dataset.classes))))


def pixels_of(dataset: Dataset) -> list[Pixels]:
    return [read_image(path) for path in dataset.paths]


def link_classes(dataset: Dataset, folder: Path) -> Path:
    """A folder for each class. The links keep the names, by which validation tells days apart."""
    for path, label in zip(dataset.paths, dataset.labels, strict=True):
        (parent := folder / dataset.classes[label]).mkdir(parents=True, exist_ok=True)
        (parent / f"{path.stem} {path.parent.name}{path.suffix}").symlink_to(path.resolve())
    return folder


def link_points(photos: Sequence[Marked], folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    rows: list[Sequence[object]] = [("image", "x", "y", "label")]
    for each in photos:
        (folder / each.path.name).symlink_to(each.path.resolve())
        size = image_size(each.path)
        rows += [(each.path.name, *np.multiply(m.centre, size), m.label) for m in each.marks]
    with (folder / "points.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder
