"""Writing a history, so that a power cut costs one batch at most, and keeping it under a cap."""

import fcntl
import json
import logging
import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.history import schema
from edge_nsvm.outputs.history.schema import CAMERA, STOPPED, Key, Picture, Series
from edge_nsvm.outputs.pictures import make_folder

Change: TypeAlias = tuple[int, list[tuple[Series, Any]], Picture | None]
"""A time, the values of one subject that changed then, and their picture."""

LEAST_CAP_BYTES = 1 << 20
_PAGE_BYTES, _EVENT_BYTES = 4096, 32
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}

_log = logging.getLogger(__name__)


class Writer:
    """One thread at a time may use it. A quarter of the cap, at most, is for SQLite's log."""

    _db: sqlite3.Connection
    _ids: dict[Series, int]

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        if cap_bytes < LEAST_CAP_BYTES:
            raise EdgeNsvmError(f"{folder}: a history needs a --disk-cap of 1M for each camera")
        make_folder(folder)
        self._path, self._log_bytes = folder / schema.FILE, min(cap_bytes // 4, 8 << 20)
        self._most_bytes = cap_bytes - self._log_bytes
        self.batch_bytes = self._log_bytes // 4
        """Of the pictures that one `write` should be given."""
        self.last: dict[Key, tuple[Series, Any]] = {}
        """Where the previous run left each series."""
        with ExitStack() as opened:
            opened.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise EdgeNsvmError(f"{folder}: another run keeps its history there") from None
            opened.callback(lambda: self._db.close() if hasattr(self, "_db") else None)
            try:
                self._open()
            except sqlite3.Error as error:
                self._recover(error)
            self.close = opened.pop_all().close

    def write(self, changes: Iterable[Change], alive_ms: int) -> None:
        """All of them or none, with one sync."""
        try:
            with self._db:
                for time_ms, values, picture in changes:
                    self._add(time_ms, values, picture)
                self._db.execute("UPDATE alive SET time_ms = ?", [alive_ms])
                self._trim()
        except sqlite3.Error as error:
            self._ids, self._events = {}, 0
            self._recover(error)
            raise EdgeNsvmError(str(error)) from error

    def _open(self) -> None:
        self._ids = {}
        self._events = 0
        """How many there are, once the cap has been reached and they have been counted."""
        # It holds pictures of people. SQLite gives its log the same permissions.
        self._path.touch(0o640)
        self._db = db = sqlite3.connect(self._path, check_same_thread=False)
        application, version = (
            self._one(f"PRAGMA {n}") for n in ("application_id", "user_version")
        )
        is_new = not self._one("SELECT count(*) FROM sqlite_master")
        if not is_new and (application != schema.APPLICATION or version > schema.FORMAT):
            whose = "a later release" if application == schema.APPLICATION else "another program"
            raise EdgeNsvmError(f"{self._path}: {whose} wrote it. Give --history another folder")
        db.executescript(
            f"""PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL;
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256;
            PRAGMA wal_autocheckpoint = {self._log_bytes // 4 // _PAGE_BYTES};
            PRAGMA journal_size_limit = {self._log_bytes // 2};"""
        )
        if is_new:
            db.executescript(f"BEGIN; {schema.TABLES} COMMIT;")
        newest = "SELECT value FROM events WHERE series = ? ORDER BY time_ms DESC LIMIT 1"
        for number, series in schema.read_series(db).items():
            self._ids[series] = number
            self.last[series.key] = series, self._one(newest, number)
        self.opened_ms: int = self._one("SELECT time_ms + 1 FROM alive")
        """No event that was there is later."""
        with db:
            if self.last.pop(CAMERA.key, (CAMERA, STOPPED))[1] != STOPPED:
                self._add(self.opened_ms, [(CAMERA, STOPPED)], None)

    def _recover(self, error: sqlite3.Error) -> None:
        """A damaged file must not keep the sensor from starting, nor be lost."""
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
            raise EdgeNsvmError(f"{self._path}: cannot write: {error}") from error
        self._db.close()
        aside = self._path.with_name(f"damaged-{time.time_ns() // 10**6}.sqlite")
        for file in self._path.parent.glob(f"{schema.FILE}*"):
            file.rename(f"{aside}{file.name.removeprefix(schema.FILE)}")
        _log.warning("%s: is damaged, so the history starts anew. It is now %s", self._path, aside)
        self.last.clear()
        self._open()

    def _add(self, time_ms: int, values: list[tuple[Series, Any]], picture: Picture | None) -> None:
        db, number = self._db, None
        if picture:
            row = picture.time_ms, picture.zone, picture.jpeg
            number = db.execute("INSERT INTO pictures VALUES (NULL, ?, ?, ?)", row).lastrowid
        for series, value in values:
            if series not in self._ids:
                described = series.type, series.title, series.unit, json.dumps(series.labels)
                db.execute(
                    """INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)
                    ON CONFLICT (kind, name, field) DO UPDATE SET type = excluded.type,
                    title = excluded.title, unit = excluded.unit, labels = excluded.labels""",
                    (*series.key, *described),
                )
                found = "SELECT id FROM series WHERE (kind, name, field) = (?, ?, ?)"
                self._ids[series] = self._one(found, *series.key)
            event = self._ids[series], time_ms, value, number
            db.execute("REPLACE INTO events VALUES (?, ?, ?, ?)", event)
            self._events += bool(self._events)

    def _trim(self) -> None:
        """Old pictures go first. Events may fill half, and the busiest series then lose theirs."""
        db = self._db
        while self._used_bytes() > self._most_bytes:
            self._events = self._events or self._one("SELECT count(*) FROM events")
            oldest = "DELETE FROM pictures WHERE id = (SELECT min(id) FROM pictures)"
            if 2 * self._events * _EVENT_BYTES < self._most_bytes and db.execute(oldest).rowcount:
                continue
            counts = db.execute("SELECT count(*), series FROM events GROUP BY series").fetchall()
            most, series = max(counts, default=(0, 0))
            if most < 2:
                return
            self._events -= db.execute(
                """DELETE FROM events WHERE series = ?1 AND time_ms < (SELECT time_ms FROM events
                WHERE series = ?1 ORDER BY time_ms LIMIT 1 OFFSET ?2)""",
                (series, min(most // 10 + 1, self.batch_bytes // _EVENT_BYTES)),
            ).rowcount

    def _used_bytes(self) -> int:
        pages = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return int(pages * _PAGE_BYTES)

    def _one(self, query: str, *values: object) -> Any:
        return (self._db.execute(query, values).fetchone() or [None])[0]
