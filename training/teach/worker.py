"""A child process for one long job. Its memory goes when it ends, and it can be ended at once."""

import logging
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import resident_bytes
from edge_nsvm.common.progress import Progress
from edge_nsvm.training.data.archives import scratch_folder
from edge_nsvm.training.memory import bytes_left, hold_to
from edge_nsvm.web.faults import describe_fault

Outcome = TypeVar("Outcome")

_NICENESS = 10
_WATCH_S = 0.05


class Worker:
    """It loads its libraries from the start, so one that is made early begins its job at once."""

    def __init__(self) -> None:
        self.cancelled, self.budget_bytes = False, math.inf
        """The budget is for this process and the child together."""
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
        with suppress(OSError):  # If memory runs out, the kernel is to end it and not the sensor.
            Path(f"/proc/{self._process.pid}/oom_score_adj").write_text("1000")

    def give_way(self) -> None:
        """To the frames."""
        with suppress(OSError):
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            os.setpriority(os.PRIO_PROCESS, self._process.pid, niceness)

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
            process.stdin.write(pickle.dumps((job, self.budget_bytes - resident_bytes())))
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

    def __init__(self, budget_bytes: int | None = None) -> None:
        self._budget_bytes = budget_bytes or math.inf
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
            worker.budget_bytes = self._budget_bytes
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

    def watch_memory() -> None:
        while bytes_left() > 0:
            time.sleep(_WATCH_S)
        send("failed", "it needs more memory than --memory-budget leaves. Raise that")
        os._exit(1)

    cv2.setNumThreads(0)  # They would only compete with training's own.
    logging.getLogger("edge_nsvm").addHandler(Warnings(logging.WARNING))
    with suppress(EOFError):
        job, limit_bytes = pickle.load(sys.stdin.buffer)
        if limit_bytes < math.inf:
            hold_to(limit_bytes)
            threading.Thread(target=watch_memory, daemon=True).start()
        try:
            send("done", job(lambda *report: send("progress", *report)))
        except (EdgeNsvmError, OSError, MemoryError) as error:
            send("failed", describe_fault(error))
