"""The three sets, and the seeded parts of them that every method gets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks.compare.conditions import CONDITIONS
from edge_nsvm.models.result import Result
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.evaluation.metrics import expected_calibration_error, mean_class_accuracy

SETS = {"Scene-15": "scene15", "TrashNet": "trashnet", "FMD": "fmd"}
PROFILES = ("tiny", "fast", "balanced")
SIZES = {"10": 10, "30": 30, "all": None}
"""Training photos per class."""
DRAWS = 3
ROBUSTNESS_PHOTOS = 300

Figures: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Places:
    data: Path
    cache: Path

    def sets(self) -> Iterator[tuple[str, Dataset, Dataset]]:
        """Each set's name, training photos and test photos."""
        for name, folder in SETS.items():
            path = self.data / folder
            yield name, read_classes(path, "train"), read_classes(path, "test")

    def kept(self, *names: str, suffix: str) -> Path:
        return self.cache / ("-".join(names).replace(" ", "_") + suffix)

    def model(self, set_name: str, method: str) -> Path:
        """Trained on all of the set's training photos."""
        return self.kept(set_name, method, suffix=".nsvm")


def rows_per_class(dataset: Dataset, count: int | None, seed: int = 0) -> NDArray[np.intp]:
    labels, random = np.array(dataset.labels), np.random.default_rng(seed)
    chosen = [random.permutation(np.flatnonzero(labels == c))[:count] for c in np.unique(labels)]
    return np.sort(np.concatenate(chosen))


def draws(dataset: Dataset, size: str) -> list[NDArray[np.intp]]:
    count = SIZES[size]
    return [rows_per_class(dataset, count, seed) for seed in range(DRAWS if count else 1)]


def subset(dataset: Dataset, rows: NDArray[np.intp]) -> Dataset:
    paths, labels = zip(*((dataset.paths[i], dataset.labels[i]) for i in rows), strict=True)
    return replace(dataset, paths=paths, labels=labels)


def sample(dataset: Dataset, photos: int) -> Dataset:
    """About this many, the same number from each class."""
    return subset(dataset, rows_per_class(dataset, max(1, photos // len(dataset.classes))))


def pixels_of(dataset: Dataset) -> list[Pixels]:
    return [read_image(path) for path in dataset.paths]


def under(condition: str, photos: Sequence[Pixels]) -> list[Pixels]:
    return [CONDITIONS[condition](p, np.random.default_rng(i)) for i, p in enumerate(photos)]


def judge(
    probabilities: NDArray[np.floating], labels: Sequence[int], unknown: Sequence[bool] = (False,)
) -> Figures:
    """`accuracy` counts an unknown verdict as a mistake, and `nearest` looks past it."""
    answers = probabilities.argmax(1)
    return {
        "accuracy": mean_class_accuracy(labels, np.where(unknown, -1, answers)),
        "nearest": mean_class_accuracy(labels, answers),
        "ece": expected_calibration_error(probabilities.max(1), answers == np.array(labels)),
    }


def judge_results(results: Sequence[Result], labels: Sequence[int]) -> Figures:
    probabilities = np.array([[*result.probabilities.values()] for result in results])
    return judge(probabilities, labels, [result.unknown for result in results])


def by_size(dataset: Dataset, trial: Callable[[NDArray[np.intp]], Figures]) -> Figures:
    """The mean over the draws of each size. The trial on all the photos comes last."""
    found = {size: [trial(rows) for rows in draws(dataset, size)] for size in SIZES}
    return {
        size: {key: float(np.mean([each[key] for each in trials])) for key in trials[0]}
        for size, trials in found.items()
    }
