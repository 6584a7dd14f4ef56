"""A child process for one long job. Its memory goes when it ends, and it can be ended at once."""

import logging
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.training.data.archives import scratch_folder
from edge_nsvm.web.faults import describe_fault

Outcome = TypeVar("Outcome")


class Worker:
    """It loads its libraries from the start, so one that is made early begins its job at once."""

    def __init__(self) -> None:
        self.cancelled = False
        # It may be killed, and so cannot be left to clear up.
        self._scratch = scratch_folder()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": path, "TMPDIR": str(self._scratch)},
            process_group=0,  # Ctrl+C is for the parent, which ends it.
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(
        self, job: Callable[[Progress], Outcome], progress: Progress, warn: Callable[[str], None]
    ) -> Outcome:
        """`job` and its outcome must pickle."""
        process = self._process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps(job))
            process.stdin.flush()
            while True:
                match pickle.load(process.stdout):
                    case "progress", step, done, total:
                        progress(step, done, total)
                    case "warning", text:
                        warn(text)
                    case "failed", cause:
                        raise EdgeNsvmError(cause)
                    case "done", outcome:
                        return cast(Outcome, outcome)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            if self.cancelled:
                raise EdgeNsvmError("it was cancelled") from None
            if process.wait() == -signal.SIGKILL:
                raise EdgeNsvmError("the system ended it, most likely for want of memory") from None
            raise EdgeNsvmError("it broke off. See what edge-nsvm printed") from None
        finally:
            self.close()

    def kill(self) -> None:
        """Any thread may call it."""
        self.cancelled = True
        self._process.kill()

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)


class Standby:
    """Keeps a worker waiting, as Python takes seconds to start on a small board."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._turn = threading.RLock()

    def prepare(self) -> Worker:
        with self._turn:
            if self._worker and not self._worker.alive:
                self.close()
            self._worker = self._worker or Worker()
            return self._worker

    def take(self) -> Worker:
        with self._turn:
            worker, self._worker = self.prepare(), None
            return worker

    def close(self) -> None:
        with self._turn:
            if self._worker:
                self._worker.close()
            self._worker = None


def serve() -> None:
    """The child's side."""
    answers, turn = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)

    def send(*message: object) -> None:
        with turn:
            try:
                answers.write(pickle.dumps(message))
                answers.flush()
            except BrokenPipeError:
                os._exit(1)

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send("warning", record.getMessage())

    cv2.setNumThreads(0)  # They would only compete with training's own.
    logging.getLogger("edge_nsvm").addHandler(Warnings(logging.WARNING))
    with suppress(EOFError):
        job = pickle.load(sys.stdin.buffer)
        try:
            send("done", job(lambda *report: send("progress", *report)))
        except (EdgeNsvmError, OSError, MemoryError) as error:
            send("failed", describe_fault(error))
