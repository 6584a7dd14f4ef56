"""Training on a thread, while the page and the camera go on."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import View
from edge_nsvm.training import train

_MOST_WARNINGS = 10

_log = logging.getLogger(__name__)
_training_log = logging.getLogger("edge_nsvm.training")


@dataclass(frozen=True)
class Status:
    phase: Literal["idle", "running", "done", "failed"] = "idle"
    message: str = ""
    """The step that is running, or the cause of the failure."""
    share: float = 0.0
    """Of that step."""
    took_s: float = 0.0
    warnings: tuple[str, ...] = ()


class _Cancelled(Exception):
    pass


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if len(self.texts) < _MOST_WARNINGS:
            self.texts.append(as_text(record.getMessage()))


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

    @property
    def running(self) -> bool:
        return self.status.phase == "running"

    def start(self, view: View) -> None:
        if self.running:
            raise EdgeNsvmError("training is already under way")
        self.status, self._cancelled = Status("running", "Starting"), False
        self._thread = threading.Thread(target=self._work, args=(view,), name="training")
        self._thread.start()

    def cancel(self) -> None:
        """It takes effect at training's next report of progress."""
        self._cancelled = True

    def close(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()

    def _report(self, step: str, done: int, total: int) -> None:
        if self._cancelled:
            raise _Cancelled
        self.status = Status("running", step, done / max(total, 1))

    def _work(self, view: View) -> None:
        start_s, warnings = time.perf_counter(), _Warnings()
        outcome = Status("failed", "training failed: see what edge-nsvm printed")
        _training_log.addHandler(warnings)
        try:
            model = train(self.data, profile=self.profile, view=view, progress=self._report).model
            save_model(model, self.model_path)
            self._install(model)
            outcome = Status("done", took_s=time.perf_counter() - start_s)
            _log.info("Trained in %.1f s, and saved %s", outcome.took_s, self.model_path)
        except _Cancelled:
            outcome = Status()
        except (EdgeNsvmError, OSError, MemoryError) as error:
            outcome = Status("failed", as_text(str(error)) or "out of memory")
        finally:
            _training_log.removeHandler(warnings)
            self.status = replace(outcome, warnings=tuple(warnings.texts))
