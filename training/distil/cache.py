"""Embeddings on disk, by teacher and pixels, so that a renamed or re-cut picture is still found."""

import hashlib
import logging
import sqlite3
import threading

import numpy as np

from edge_nsvm.devices.cache import cache_folder
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.distil.networks import Embeddings

MAX_ENTRIES = 100_000
"""About 200 MB with DINOv2-small. The oldest go first."""

_log = logging.getLogger(__name__)


def picture_key(teacher_key: str, pixels: Pixels) -> bytes:
    digest = hashlib.sha256(f"{teacher_key} {pixels.shape}".encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.digest()[:16]


class EmbeddingCache:
    """For any number of threads and processes. One that cannot be used only costs time."""

    def __init__(self) -> None:
        self._path, self._lock = cache_folder() / "embeddings.sqlite", threading.Lock()
        self._database: sqlite3.Connection | None = None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                self._path, timeout=30, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, halves BLOB)")

    def get(self, key: bytes) -> Embeddings | None:
        rows = self._run("SELECT halves FROM embeddings WHERE key = ?", key)
        return np.frombuffer(rows[0][0], "<f2").astype(np.float32) if rows else None

    def put(self, key: bytes, embedding: Embeddings) -> Embeddings:
        """The embedding rounded as it is stored, so that a second training gives the same model."""
        halves = embedding.astype("<f2")
        self._run("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", key, halves.tobytes())
        return halves.astype(np.float32)

    def close(self) -> None:
        newest = "SELECT max(rowid) FROM embeddings"
        self._run(f"DELETE FROM embeddings WHERE rowid <= ({newest}) - ?", MAX_ENTRIES)
        if self._database:
            self._database.close()

    def _run(self, statement: str, *values: bytes | int) -> list[tuple[bytes]]:
        with self._lock:
            try:
                if self._database:
                    return self._database.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                self._give_up(error)
            return []

    def _give_up(self, error: Exception) -> None:
        _log.warning("%s: %s. Embeddings are not cached this time.", self._path, error)
        if self._database:
            self._database.close()
        self._database = None
