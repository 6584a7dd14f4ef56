"""Training in a child process, while the page and the camera go on."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import View
from edge_nsvm.training import train
from edge_nsvm.training.teach.worker import Worker
from edge_nsvm.web.faults import describe_fault

_MOST_WARNINGS = 10

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    phase: Literal["idle", "running", "done", "failed"] = "idle"
    message: str = ""
    """The step that is running, or the cause of the failure."""
    share: float = 0.0
    """Of that step."""
    took_s: float = 0.0
    warnings: tuple[str, ...] = ()


class BackgroundTraining:
    """Trains as `edge-nsvm train` does, saves the model, and only then gives it to `install`."""

    def __init__(
        self, data: Path, model_path: Path, profile: str, install: Callable[[Model], None]
    ) -> None:
        self.data, self.model_path, self.profile = data, model_path, profile
        self.status = Status()
        self._install = install
        self._cancelled = False
        self._thread: threading.Thread | None = None
        self._worker: Worker | None = None
        self._turn = threading.RLock()

    @property
    def running(self) -> bool:
        return self.status.phase == "running"

    def prepare(self) -> Worker:
        """Have a worker waiting, as Python takes seconds to start on a small board."""
        with self._turn:
            if self._worker and not self.running and not self._worker.alive:
                self._worker.close()
                self._worker = None
            self._worker = self._worker or Worker()
            return self._worker

    def start(self, view: View) -> None:
        with self._turn:
            if self.running:
                raise EdgeNsvmError("training is already under way")
            worker, job = self.prepare(), partial(_train, self.data, self.profile, view)
            self.status, self._cancelled = Status("running", "Starting"), False
            self._thread = threading.Thread(target=self._work, args=(worker, job), name="training")
            self._thread.start()

    def cancel(self) -> None:
        with self._turn:
            if self.running and self._worker:
                self._cancelled = True
                self._worker.kill()

    def close(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()
        if self._worker:
            self._worker.close()

    def _report(self, step: str, done: int, total: int) -> None:
        self.status = Status("running", step, done / max(total, 1))

    def _work(self, worker: Worker, job: Callable[[Progress], Model]) -> None:
        start_s, warnings = time.perf_counter(), list[str]()
        outcome = Status("failed", "it broke off. See what edge-nsvm printed")

        def warn(text: str) -> None:
            _log.warning("%s", text)
            warnings.append(as_text(text))

        try:
            model = worker.run(job, self._report, warn)
            save_model(model, self.model_path)
            self._install(model)
            outcome = Status("done", took_s=time.perf_counter() - start_s)
            _log.info("Trained in %.1f s, and saved %s", outcome.took_s, self.model_path)
        except (EdgeNsvmError, OSError, MemoryError) as error:
            outcome = Status() if self._cancelled else Status("failed", describe_fault(error))
        finally:
            if (more := len(warnings) - _MOST_WARNINGS) > 1:
                warnings[_MOST_WARNINGS:] = [f"edge-nsvm printed {more} more."]
            self.status = replace(outcome, warnings=tuple(warnings))


def _train(data: Path, profile: str, view: View, progress: Progress) -> Model:
    return train(data, profile=profile, view=view, progress=progress).model
