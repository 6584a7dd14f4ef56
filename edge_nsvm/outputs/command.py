"""A shell command on each change of state."""

import json
import logging
import os
import re
import signal
import subprocess
from contextlib import suppress
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Fields, Kind, singles
from edge_nsvm.outputs.on_change import OnChange

_log = logging.getLogger(__name__)
_STDERR = 2
_ALWAYS_SET = ("STATE", "UNKNOWN", "NEAREST", "CONFIDENCE", "ZONE", "COUNT", "ANOMALY")


class Command(OnChange):
    """The state reaches the command in its environment and on stdin, never in its text."""

    def __init__(self, command: str, timeout_s: float = 60.0) -> None:
        self._command, self._timeout_s = command, timeout_s
        super().__init__("--on-change")

    def deliver(self, fields: Fields, message: dict[str, Any]) -> None:
        with subprocess.Popen(
            ["/bin/sh", "-c", self._command],
            env={**os.environb, **_variables(fields)},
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


def _variables(fields: Fields) -> dict[bytes, bytes]:
    """One for each field, empty where it is not known. Those by class are summed."""
    values: dict[str, Any] = dict.fromkeys(_ALWAYS_SET)
    for single in singles(fields):
        name = re.sub("[^A-Z0-9]", "_", "_".join([single.names[0], *single.path[1:]]).upper())
        if single.field.kind is Kind.MEASURE and not single.path and single.value is not None:
            values[name] = f"{single.value:.4f}"
        elif not single.path:
            values[name] = single.value
        elif single.field.kind in (Kind.COUNT, Kind.TOTAL) and single.value is not None:
            values[name] = (values.get(name) or 0) + single.value
    values["LABEL"] = values["STATE"]
    return {f"EDGE_NSVM_{name}".encode(): _text(value) for name, value in values.items()}


def _text(value: object) -> bytes:
    text = "" if value is None else str(int(value) if isinstance(value, bool) else value)
    return text.encode(errors="surrogateescape")
