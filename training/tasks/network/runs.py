"""Fitting several networks at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field

from edge_nsvm.common.progress import Progress
from edge_nsvm.models.heads.network import Network
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.tasks.network.fitting import Augmentation, Sample, fit
from edge_nsvm.training.tasks.network.quantising import quantise

_EXAMPLES = 24


@dataclass(frozen=True)
class Job:
    samples: Sequence[Sample]
    classes: int
    dilations: Sequence[int]
    steps: int
    augmentation: Augmentation = field(default_factory=Augmentation)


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
    fitted = fit(
        job.samples, job.classes, job.dilations, job.steps, seed, job.augmentation, on_step
    )
    shown = [sample for sample in job.samples if sample.spots()] or job.samples
    return quantise(fitted, [sample.cells for sample in shown[:: len(shown) // _EXAMPLES + 1]])
