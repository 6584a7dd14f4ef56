"""The file in which totals, numbers and alerts outlast a run."""

import fcntl
import json
import logging
import math
import os
import time
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import state_folder, write_atomically
from edge_nsvm.outputs.courier import Courier
from edge_nsvm.outputs.home_assistant import Sensor

FORMAT = 1
BURST, STEADY_S, LEAST_S = 60, 30.0, 1.0
"""A change is written within a second, until 60 writes are used up. One comes back each 30 s."""

_log = logging.getLogger(__name__)


def kept_path(zones_path: Path, name: str | None = None) -> Path:
    """Beside the zones file, unless that is read-only or a service's, which an update replaces."""
    stem = zones_path.name.removesuffix(".toml") + (f"-{Sensor.named(name).key}" if name else "")
    if os.access(zones_path.parent, os.W_OK) and "STATE_DIRECTORY" not in os.environ:
        return zones_path.with_name(f"{stem}.readings.json")
    folder = zlib.crc32(bytes(zones_path.absolute().parent))
    return state_folder() / f"{stem}-{folder:08x}.readings.json"


class Kept:
    """Holds a table for each reading. With no path, nothing is read or written."""

    def __init__(self, path: Path | None = None) -> None:
        self._content: dict[str, Any] = {"format": FORMAT}
        self._courier: Courier[bytes] | None = None
        self._opened = ExitStack()
        self._allowance, self._written_s, self._written = float(BURST), -math.inf, b""
        self.is_due = False
        if path and self._lock(path):
            self._read(path)
            self._courier = Courier("Keeping the readings", lambda it: write_atomically(path, it))
            self._courier.patient = True

    def of(self, kind: str, name: str) -> dict[str, Any]:
        table: dict[str, Any] = self._content.setdefault(kind, {}).setdefault(name, {})
        return table

    def save_soon(self) -> None:
        """Call it for each frame while it `is_due`."""
        passed_s = time.monotonic() - self._written_s
        allowance = min(self._allowance + passed_s / STEADY_S, BURST)
        if passed_s >= LEAST_S and allowance >= 1:
            self._allowance, self._written_s = allowance - 1, time.monotonic()
            self._save()

    def close(self) -> None:
        self._save()
        if self._courier:
            self._courier.close()
        self._opened.close()

    def _save(self) -> None:
        self.is_due = False
        if self._courier and (content := json.dumps(self._content).encode()) != self._written:
            self._courier.send(content)
            self._written = content

    def _lock(self, path: Path) -> bool:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = self._opened.enter_context(path.with_name(f".{path.name}.lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            cause = "another run uses it" if isinstance(error, BlockingIOError) else error.strerror
            _log.warning("%s: %s, so readings are not kept. Give --keep a file", path, cause)
            return False
        return True

    def _read(self, path: Path) -> None:
        try:
            content = json.loads(written := path.read_bytes())
            if content["format"] > FORMAT:
                raise EdgeNsvmError(f"{path}: a later release wrote it. Upgrade, or give --keep")
            _check(content)
            self._content, self._written = content, written
        except FileNotFoundError:
            return
        except EdgeNsvmError:
            self._opened.close()
            raise
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError):
            aside = path.with_name(f"{path.name}.{time.time_ns() // 10**6}.damaged")
            _log.warning("%s: holds no readings, so they start anew. It is now %s", path, aside)
            with suppress(OSError):
                path.rename(aside)


def _check(content: dict[str, Any]) -> None:
    """Raises what a reading would raise later, on a file that was edited into another shape."""
    tables = [
        each for kind in ("line", "number", "alert") for each in content.get(kind, {}).values()
    ]
    for table in tables:
        totals = table.get("crossings", {}).values()
        counts = [
            table.get("trusted_ms", 0),
            *(each[way] for each in totals for way in ("in", "out")),
        ]
        if not all(type(n) is int and 0 <= n < 2**31 for n in counts):
            raise ValueError
        math.floor(table.get("value") or 0)
