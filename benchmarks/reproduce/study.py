"""One run's data, sizes, cache and output folder."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from edge_nsvm.benchmarks.reproduce.data import DataSet
from edge_nsvm.common.files import replacing
from edge_nsvm.common.progress import Progress

Arrays: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Sizes:
    per_class: int | None = None
    words: int = 4096
    scoring_words: int = 1024
    epochs: int = 100
    resamples: int = 200
    timed_vectors: int = 10_000
    timed_training_vectors: int = 3_600


SMALL = Sizes(6, 64, 32, epochs=8, resamples=3, timed_vectors=200, timed_training_vectors=100)


@dataclass(frozen=True)
class Study:
    sets: dict[str, DataSet]
    sizes: Sizes
    cache: Path
    output: Path
    progress: Progress

    def chosen(self, name: str) -> DataSet:
        """The set that a table was published on, or else the first that there is."""
        return self.sets.get(name) or next(iter(self.sets.values()))

    def remember(
        self, step: str, inputs: object, compute: Callable[[], Arrays], folder: str = "steps"
    ) -> Arrays:
        """The result of `compute`, kept on disk under the `repr` of all that it depends on."""
        key = hashlib.sha256(repr((step, inputs)).encode()).hexdigest()[:20]
        path = self.cache / folder / f"{key}.npz"
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as stored:
            return dict(stored)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.progress(step, 0, 1)
        arrays = compute()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
        self.progress(step, 1, 1)
        return arrays
