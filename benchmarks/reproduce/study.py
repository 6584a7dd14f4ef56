"""One run's data, sizes, cache and output folder."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.benchmarks.cache import Arrays, cached_arrays
from edge_nsvm.benchmarks.reproduce.data import DataSet
from edge_nsvm.common.progress import Progress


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

    def remember(self, step: str, inputs: object, compute: Callable[[], Arrays]) -> Arrays:
        """The result of `compute`, kept on disk under the `repr` of all that it depends on."""
        key = hashlib.sha256(repr((step, inputs)).encode()).hexdigest()[:20]

        def announced() -> Arrays:
            self.progress(step, 0, 1)
            arrays = compute()
            self.progress(step, 1, 1)
            return arrays

        return cached_arrays(self.cache / "steps" / f"{key}.npz", announced)
