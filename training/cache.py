"""What training has worked out from each picture, kept on disk for the next training.

An entry is found by all that it depends on, so a model is the same with the cache as without.
"""

import hashlib
import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from edge_nsvm.devices.cache import cache_folder

MAX_BYTES = 300_000_000
"""The oldest entries go first."""

Arrays: TypeAlias = dict[str, NDArray[Any]]

_log = logging.getLogger(__name__)


class Cache:
    """For any number of threads and processes. One that cannot be used only costs time."""

    def __init__(self) -> None:
        self._path, self._lock = cache_folder() / "training.sqlite", threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._written_bytes = 0
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(0o600)
            self._database = sqlite3.connect(
                self._path, timeout=30, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, checksum, arrays)")

    def arrays(self, inputs: object, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gives, which must follow from the `repr` of `inputs`."""
        key = hashlib.sha256(repr(inputs).encode()).digest()
        for check, stored in self._run("SELECT checksum, arrays FROM entries WHERE key = ?", key):
            # SQLite does not notice what a worn card does to a value.
            if isinstance(stored, bytes) and check == zlib.crc32(stored, zlib.crc32(key)):
                return dict(sorted(load(stored).items()))
        arrays = {name: np.ascontiguousarray(each) for name, each in sorted(compute().items())}
        if self._written_bytes < MAX_BYTES:
            check = zlib.crc32(stored := save(arrays), zlib.crc32(key))
            self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, check, stored)
            self._written_bytes += len(stored)
        return arrays

    def close(self) -> None:
        newer = "sum(length(arrays)) OVER (ORDER BY rowid DESC)"
        past = f"SELECT max(id) FROM (SELECT rowid id, {newer} bytes FROM entries) WHERE bytes > ?"
        if self._written_bytes:
            self._run(f"DELETE FROM entries WHERE rowid <= ({past})", MAX_BYTES)
        if self._database:
            self._database.close()

    def _run(self, statement: str, *values: bytes | int) -> list[Any]:
        with self._lock:
            try:
                if self._database:
                    return self._database.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                self._give_up(error)
            return []

    def _give_up(self, error: Exception) -> None:
        _log.info("%s: %s. Photos are not cached this time.", self._path, error)
        if self._database:
            self._database.close()
        self._database = None
        if type(error) is sqlite3.DatabaseError:  # It is damaged, so the next training starts anew.
            for file in self._path.parent.glob(f"{self._path.name}*"):
                with suppress(OSError):
                    file.unlink()
