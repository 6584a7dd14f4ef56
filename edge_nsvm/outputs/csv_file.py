"""A row per frame, or per zone of each frame, appended to a CSV file."""

import csv
import io
import logging
import os
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.result import Result
from edge_nsvm.outputs.record import FrameOutput, Record, State, timestamp
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

COLUMNS = (
    *("time", "source", "frame", "label", "unknown", "nearest", "confidence"),
    *("state", "changed", "gated", "time_ms", "energy_mj", "energy_source"),
)
"""Every file starts with these. Those for zones, counts and anomalies follow where needed."""

_log = logging.getLogger(__name__)


class CsvFile(FrameOutput):
    """Follows the path, so a file that is deleted, rotated or emptied is begun again.

    A full disk loses rows but does not end the run; `close` then raises.
    """

    def __init__(self, path: Path, *, changes_only: bool = False) -> None:
        self._path, self._changes_only = path, changes_only
        self._trouble, self._lost_rows = Trouble(str(path)), 0
        self._used: dict[str, None] = {}
        """The columns that this run has filled, in order."""
        try:
            self._columns = _columns_of(path)
            if self._columns and tuple(self._columns[: len(COLUMNS)]) != COLUMNS:
                raise EdgeNsvmError(f"{path}: holds other columns. Give --csv a new file")
            self._file = _appending(path)
        except OSError as error:
            raise EdgeNsvmError(f"{path}: cannot write: {error.strerror}") from error

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        rows = [
            _row(r, r.result, r.state)
            for r in records
            if r.result and r.state and (r.changed or not self._changes_only)
        ]
        if not rows:
            return
        try:
            header = self._prepare(dict.fromkeys(chain.from_iterable(rows)))
            self._append([*header, *(map(row.get, self._columns) for row in rows)])
            self._trouble.clear()
        except OSError as error:
            self._trouble.report(error)
            self._lost_rows += len(rows)

    def close(self) -> None:
        self._file.close()
        if self._lost_rows:
            raise EdgeNsvmError(f"{self._path}: {self._lost_rows} rows could not be written")

    def _prepare(self, needed: dict[str, None]) -> list[list[str]]:
        """Open the right file for rows with these columns. Returns the header, if it is due."""
        status = os.fstat(self._file.fileno())
        if not (self._path.exists() and os.path.samestat(status, self._path.stat())):
            status = self._reopen(self._path)
        # A pipe or a terminal has no size.
        empty = not status.st_size if stat.S_ISREG(status.st_mode) else not self._columns
        if self._columns and not empty and (lacking := needed.keys() - self._columns):
            cause = f"{self._path}: has no column '{min(lacking)}'"
            if not self._used:
                raise EdgeNsvmError(f"{cause}. Give --csv a new file")
            if stat.S_ISREG(status.st_mode):
                self._reopen(self._path.with_stem(f"{self._path.stem}-{time.time_ns() // 10**6}"))
                _log.warning("%s, so rows now go to %s", cause, self._path)
            empty = True
        if empty or not self._columns:
            # With --changes-only, the rows at hand may not need all the columns that others did.
            self._columns = list(dict.fromkeys([*needed, *self._used]))
        self._used |= needed
        return [self._columns] if empty else []

    def _reopen(self, path: Path) -> os.stat_result:
        columns, file = _columns_of(path), _appending(path)
        self._file.close()
        self._path, self._file, self._columns = path, file, columns
        return os.fstat(file.fileno())

    def _append(self, rows: Iterable[Iterable[object]]) -> None:
        """All of the rows, or none."""
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        content, written = text.getvalue().encode(), 0
        try:
            while written < len(content):
                written += self._file.write(content[written:])
        except OSError:
            with suppress(OSError):
                self._file.truncate(os.fstat(self._file.fileno()).st_size - written)
            raise


def _columns_of(path: Path) -> list[str]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        start = file.read(1 << 16)
    return next(csv.reader(io.StringIO(start, newline="")), []) or ([""] if start else [])


def _appending(path: Path) -> io.FileIO:
    file = path.open("ab", buffering=0)
    # After a power cut, the last row may not have ended.
    if path.is_file() and file.tell():
        with path.open("rb") as reader:
            reader.seek(-1, io.SEEK_END)
            if reader.read() != b"\n":
                file.write(b"\r\n")
    return file


def _row(record: Record, result: Result, state: State) -> dict[str, object]:
    """In the order of `COLUMNS`."""
    row: dict[str, object] = {
        "time": timestamp(record.time_s),
        "source": _text(record.source),
        "frame": record.frame,
        "label": _text(result.label),
        "unknown": int(result.label is None),
        "nearest": _text(result.nearest),
        "confidence": round(result.confidence, 4),
        "state": _text(state.label),
        "changed": int(record.changed),
        "gated": int(record.gated),
        "time_ms": round(record.time_ms["total"], 4),
        "energy_mj": round(record.energy_mj, 4),
        "energy_source": record.energy_source,
    }
    if record.zone:
        row["zone"] = _text(record.zone.name)
    if result.anomaly is not None:
        row["anomaly"] = round(result.anomaly, 4)
    if result.counts:
        row |= {f"count:{label}": count for label, count in result.counts.items()}
        row |= {f"state_count:{label}": count for label, count in state.counts.items()}
    return row


def _text(text: str | None) -> str | None:
    """A spreadsheet would take some for a formula."""
    return f"'{text}" if text and text[0] in "=+-@\t\r" else text
