"""Training in a child process, while the page and the camera go on."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.model_file import ModelFile
from edge_nsvm.training.teach.worker import Standby, Worker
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
    notes: tuple[str, ...] = ()


class BackgroundTraining:
    """Trains as `edge-nsvm train` does, saves the model, and only then gives it to `install`."""

    def __init__(self, file: ModelFile, install: Callable[[Model], None]) -> None:
        self._file, self.status = file, Status()
        self.attempted: tuple[str, View] | None = None
        """The digest of the photos, and the view, when Train was last pressed."""
        self._install = install
        self.standby = Standby()
        self._thread: threading.Thread | None = None
        self._worker: Worker | None = None
        self._turn = threading.Lock()

    @property
    def running(self) -> bool:
        return self.status.phase == "running"

    def start(self, lesson: Lesson, photos: str) -> None:
        with self._turn:
            if self.running:
                raise EdgeNsvmError("training is already under way")
            path, self.attempted = self._file.choose_path(), (photos, lesson.view)
            self._worker, self.status = self.standby.take(), Status("running", "Starting")
            arguments = self._worker, lesson, photos, path
            self._thread = threading.Thread(target=self._work, args=arguments, name="training")
            self._thread.start()

    def forget_failure(self) -> None:
        """Something has changed, which may have been its cause."""
        with self._turn:
            if self.status.phase == "failed":
                self.status = Status()

    def cancel(self) -> None:
        if self._worker:
            self._worker.kill()

    def close(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()
        self.standby.close()

    def _report(self, step: str, done: int, total: int) -> None:
        self.status = Status("running", step, done / max(total, 1))

    def _work(self, worker: Worker, lesson: Lesson, photos: str, path: Path) -> None:
        start_s, warnings = time.perf_counter(), list[str]()
        outcome = Status("failed", "it broke off. See what edge-nsvm printed")

        def warn(text: str) -> None:
            _log.warning("%s", text)
            warnings.append(text)

        try:
            model, notes = worker.run(lesson.train, self._report, warn)
            self._file.save(model, path, photos, plain=not (lesson.like or lesson.profile))
            self._install(model)
            outcome = Status("done", took_s=time.perf_counter() - start_s, notes=tuple(notes))
            _log.info("Trained in %.1f s, and saved %s", outcome.took_s, path)
        except (EdgeNsvmError, OSError, MemoryError) as error:
            outcome = Status() if worker.cancelled else Status("failed", describe_fault(error))
        finally:
            if (more := len(warnings) - _MOST_WARNINGS) > 1:
                warnings[_MOST_WARNINGS:] = [f"edge-nsvm printed {more} more."]
            self.status = replace(outcome, warnings=tuple(warnings))
