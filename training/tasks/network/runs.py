"""Splitting photos for validation, and fitting several networks at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.progress import Progress
from edge_nsvm.models.heads.network import Network
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.tasks.network.fitting import Sample, fit
from edge_nsvm.training.tasks.network.quantising import quantise

FOLDS = 3
_RUNS = 4 * FOLDS
_EXAMPLES = 24


@dataclass(frozen=True)
class Job:
    samples: Sequence[Sample]
    classes: int
    dilations: Sequence[int]
    steps: int
    upend: bool = True


def folds_of(kinds: Sequence[int]) -> NDArray[np.intp]:
    """A fold for each photo, with each kind spread over all folds.

    Photos go in runs of neighbours, so that the frames of one burst mostly stay together.
    """
    folds, each = np.zeros(len(kinds), np.intp), np.array(kinds)
    for kind in set(kinds):
        members = np.flatnonzero(each == kind)
        folds[members] = np.arange(len(members)) * min(_RUNS, len(members)) // len(members) % FOLDS
    return folds


def fit_all(jobs: Sequence[Job], seed: int, step: str, progress: Progress) -> list[Network]:
    total, done = sum(job.steps for job in jobs), 0
    turn, stopped = threading.Lock(), threading.Event()

    def count() -> None:
        nonlocal done
        if stopped.is_set():
            raise CancelledError
        with turn:
            done += 1
            if done % 20 == 0 or done == total:
                progress(step, done, total)

    with ThreadPoolExecutor(usable_cores()) as threads:
        try:
            return list(threads.map(lambda job: _fit(job, seed, count), jobs))
        finally:
            stopped.set()


def _fit(job: Job, seed: int, on_step: Callable[[], None]) -> Network:
    fitted = fit(job.samples, job.classes, job.dilations, job.steps, seed, on_step, job.upend)
    shown = [sample for sample in job.samples if sample.spots()] or job.samples
    return quantise(fitted, [sample.cells for sample in shown[:: len(shown) // _EXAMPLES + 1]])
