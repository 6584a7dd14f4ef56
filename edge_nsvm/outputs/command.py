"""A shell command on each change of state."""

import json
import logging
import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.courier import OnChange
from edge_nsvm.outputs.record import State

_log = logging.getLogger(__name__)
_STDERR = 2


class Command(OnChange):
    """The state reaches the command in its environment and on stdin, never in its text."""

    def __init__(self, command: str, timeout_s: float = 60.0) -> None:
        self._command, self._timeout_s = command, timeout_s
        super().__init__("--on-change")

    def deliver(self, state: State, message: dict[str, Any]) -> None:
        variables = {
            b"EDGE_NSVM_LABEL": (state.label or "").encode(),
            b"EDGE_NSVM_UNKNOWN": b"%d" % (state.label is None),
            b"EDGE_NSVM_NEAREST": state.nearest.encode(),
            b"EDGE_NSVM_CONFIDENCE": b"%.4f" % state.confidence,
            b"EDGE_NSVM_ZONE": (state.zone or "").encode(),
            b"EDGE_NSVM_COUNT": b"%d" % sum(state.counts.values()) if state.counts else b"",
            b"EDGE_NSVM_ANOMALY": b"" if state.anomaly is None else b"%.4f" % state.anomaly,
        }
        with subprocess.Popen(
            ["/bin/sh", "-c", self._command],
            env={**os.environb, **variables},
            stdin=subprocess.PIPE,
            stdout=_STDERR,  # Stdout is for results.
            process_group=0,
        ) as process:
            try:
                process.communicate(f"{json.dumps(message)}\n".encode(), self._timeout_s)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                _log.warning("--on-change: killed after %g s", self._timeout_s)
                return
        # A failed command may have acted, so it runs again only if it asks to.
        if process.returncode == os.EX_TEMPFAIL:
            raise EdgeNsvmError("asked to be run again")
        if process.returncode:
            _log.warning("--on-change: exit status %d", process.returncode)
