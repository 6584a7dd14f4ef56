"""Training in a child process, while the page and the camera go on."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.teach.lesson import Lesson, Outcome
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
    automatic: bool = False
    """It is running, and nobody pressed Train."""


class BackgroundTraining:
    """Trains as `edge-nsvm train` does, saves the model, and only then calls `install`."""

    def __init__(self, file: ModelFile, install: Callable[[], None], standby: Standby) -> None:
        self._file, self.status = file, Status()
        self.attempted: tuple[str, View] | None = None
        """The digest of the photos, and the view, when Train was last pressed."""
        self._install, self.standby = install, standby
        self.gives_way = False
        """To the frames, even when someone has pressed Train."""
        self._thread: threading.Thread | None = None
        self._worker: Worker | None = None
        self._turn = threading.Lock()

    @property
    def running(self) -> bool:
        return self.status.phase == "running"

    def start(
        self,
        lesson: Lesson,
        photos: str,
        ended: Callable[[Outcome], None],
        trial: Callable[[Progress], Outcome] | None = None,
    ) -> None:
        """A `trial` trains the lesson in its place, and may keep the model back."""
        with self._turn:
            if self.running:
                raise EdgeNsvmError("training is already under way")
            path, self.attempted = self._file.choose_path(), (photos, lesson.view)
            self._worker = self.standby.take()
            if trial or self.gives_way:
                self._worker.give_way()
            self.status = Status("running", "Starting", automatic=bool(trial))

            def finish(outcome: Outcome) -> None:
                if outcome.model:
                    plain = not (lesson.like or lesson.profile)
                    self._file.save(outcome.model, path, photos, plain=plain)
                    self._install()
                ended(outcome)

            arguments = self._worker, trial or lesson.train, finish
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

    def wait(self) -> None:
        with self._turn:
            thread = self._thread
        if thread:
            thread.join()

    def stop(self) -> None:
        self.cancel()
        self.wait()

    def close(self) -> None:
        self.stop()
        self.standby.close()

    def _report(self, step: str, done: int, total: int) -> None:
        self.status = replace(self.status, message=step, share=done / max(total, 1))

    def _work(
        self, worker: Worker, job: Callable[[Progress], Outcome], finish: Callable[[Outcome], None]
    ) -> None:
        start_s, warnings = time.perf_counter(), list[str]()
        outcome = Status("failed", "it broke off. See what edge-nsvm printed")

        def warn(text: str) -> None:
            _log.warning("%s", text)
            warnings.append(text)

        try:
            finish(made := worker.run(job, self._report, warn))
            outcome = Status("done", took_s=time.perf_counter() - start_s, notes=tuple(made.notes))
            _log.info(
                "%s", made.news or f"Trained in {outcome.took_s:.1f} s, and saved {self._file.path}"
            )
        except (EdgeNsvmError, OSError, MemoryError) as error:
            outcome = Status() if worker.cancelled else Status("failed", describe_fault(error))
        finally:
            if (more := len(warnings) - _MOST_WARNINGS) > 1:
                warnings[_MOST_WARNINGS:] = [f"edge-nsvm printed {more} more."]
            self.status = replace(outcome, warnings=tuple(warnings))
