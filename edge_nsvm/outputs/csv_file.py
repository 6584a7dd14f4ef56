"""A row per frame, or per zone of each frame, appended to a CSV file."""

import csv
import io
import logging
import math
import os
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Kind, Single, singles
from edge_nsvm.common.files import replacing
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

COLUMNS = (
    *("time", "source", "frame", "label", "unknown", "nearest", "confidence"),
    *("state", "changed", "gated", "time_ms", "energy_mj", "energy_source"),
)
"""Every file starts with these. A column for each further field follows."""
MOST_WIDENED_BYTES = 32 << 20
"""A Pi rewrites this much in a few seconds, well before its watchdog would end the run."""

_log = logging.getLogger(__name__)


class CsvFile(Output):
    """Follows the path, so a file that is deleted, rotated or emptied is begun again.

    A file that lacks a column is given it. A full disk loses rows but does not end the run; `close`
    then raises.
    """

    def __init__(self, path: Path, *, changes_only: bool = False) -> None:
        self._path, self._changes_only = path, changes_only
        self._trouble, self._lost_rows = Trouble(str(path)), 0
        self._needed = dict.fromkeys(COLUMNS)
        """The columns that this run has filled, in order."""
        self._widen_s = -math.inf
        try:
            self._columns = _columns_of(path)
            if self._columns and tuple(self._columns[: len(COLUMNS)]) != COLUMNS:
                raise EdgeNsvmError(f"{path}: holds other columns. Give --csv a new file")
            self._file = _appending(path)
        except OSError as error:
            raise EdgeNsvmError(f"{path}: cannot write: {error.strerror}") from error

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        rows = [_row(r) for r in records if r.held and (r.news or not self._changes_only)]
        if not rows:
            return
        self._needed |= dict.fromkeys(chain.from_iterable(rows))
        try:
            header = self._prepare()
            self._append([*header, *(map(row.get, self._columns) for row in rows)])
            self._trouble.clear()
        except OSError as error:
            self._trouble.report(error)
            self._lost_rows += len(rows)

    def close(self) -> None:
        self._file.close()
        if self._lost_rows:
            raise EdgeNsvmError(f"{self._path}: {self._lost_rows} rows could not be written")

    def _prepare(self) -> list[list[str]]:
        """Have the right file open, with all the columns. Returns the header, if it is due."""
        status = os.fstat(self._file.fileno())
        if not (self._path.exists() and os.path.samestat(status, self._path.stat())):
            status = self._reopen()
        is_file = stat.S_ISREG(status.st_mode)
        if is_file and not self._columns:
            self._columns = list(self._needed)
        lacking = [column for column in self._needed if column not in self._columns]
        if lacking and is_file and status.st_size and time.monotonic() >= self._widen_s:
            try:
                _make_room(self._path, lacking)
                status = self._reopen()
            except (OSError, EdgeNsvmError) as error:
                _log.warning("%s. Its rows go without the column '%s'", error, lacking[0])
                self._widen_s = time.monotonic() + 3600
        # A pipe or a terminal has no size, and is sent a new header.
        if status.st_size if is_file else not lacking:
            return []
        self._columns = list(self._needed)
        return [self._columns]

    def _reopen(self) -> os.stat_result:
        columns, file = _columns_of(self._path), _appending(self._path)
        self._file.close()
        self._file, self._columns = file, columns
        return os.fstat(file.fileno())

    def _append(self, rows: Iterable[Iterable[object]]) -> None:
        """All of the rows, or none."""
        content, written = encoded_rows(rows), 0
        try:
            while written < len(content):
                written += self._file.write(content[written:])
        except OSError:
            with suppress(OSError):
                self._file.truncate(os.fstat(self._file.fileno()).st_size - written)
            raise


def encoded_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def _make_room(path: Path, columns: list[str]) -> None:
    """Add the columns, empty in the rows so far, or move a large file out of the way."""
    if path.stat().st_size > MOST_WIDENED_BYTES:
        aside = path.with_stem(f"{path.stem}-{time.time_ns() // 10**6}")
        path.resolve().rename(aside)
        _log.warning("%s: has no column '%s', so its rows moved to %s", path, columns[0], aside)
        return
    # Line by line and as bytes, so that all that is there stays as it is.
    with replacing(path) as draft, path.open("rb") as old, draft.open("wb") as new:
        header = old.readline()
        end = b"\r\n" if header.endswith(b"\r\n") else b"\n"
        new.write(header.removesuffix(end) + encoded_rows([["", *columns]]).rstrip(b"\r\n") + end)
        new.writelines(line.replace(end, b"," * len(columns) + end) for line in old)
    _log.info("%s: gained the columns %s", path, ", ".join(columns))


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


def _row(record: Record) -> dict[str, object]:
    return {":".join(single.names): _cell(single) for single in singles(record.fields())}


def _cell(single: Single) -> object:
    if single.field.kind is Kind.MEASURE and single.value is not None:
        return round(single.value, 4)
    return spreadsheet_cell(single.value)


def spreadsheet_cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet would take some for a formula.
        return f"'{value}" if value.startswith(tuple("=+-@\t\r")) else value
    return int(value) if isinstance(value, bool) else value
