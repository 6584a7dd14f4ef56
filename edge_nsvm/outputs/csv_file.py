"""A row per frame, appended to a CSV file."""

import codecs
import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.outputs.record import Output, Record
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image

COLUMNS = (
    *("time", "source", "frame", "label", "unknown", "nearest", "confidence"),
    *("state", "changed", "gated", "time_ms", "energy_mj", "energy_source"),
)


class CsvFile(Output):
    """A full disk loses rows but does not end the run; `close` then raises."""

    def __init__(self, path: Path, *, changes_only: bool = False) -> None:
        self._path, self._changes_only = path, changes_only
        self._trouble, self._lost_rows = Trouble(str(path)), 0
        header = _line(COLUMNS)
        try:
            content_start = b""
            if path.is_file():
                with path.open("rb") as file:
                    content_start = file.readline(1024).removeprefix(codecs.BOM_UTF8)
            if content_start and content_start.rstrip() != header.rstrip():
                raise EdgeNsvmError(f"{path}: holds other columns. Give --csv a new file")
            self._file = path.open("ab", buffering=0)
            if not content_start:
                self._file.write(header)
            elif not _ends_in_newline(path):
                self._file.write(b"\r\n")
        except OSError as error:
            raise EdgeNsvmError(f"{path}: cannot write: {error.strerror}") from error

    def write(self, image: Image, record: Record) -> None:
        if record.result is None or (self._changes_only and not record.changed):
            return
        values = record.as_json()
        values |= {
            "time_ms": values["time_ms"]["total"],
            "confidence": round(values["confidence"], 4),
        }
        line, written = _line(values[column] for column in COLUMNS), 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
            self._trouble.clear()
        except OSError as error:
            self._trouble.report(error)
            self._lost_rows += 1
            with suppress(OSError):
                self._file.truncate(self._path.stat().st_size - written)

    def close(self) -> None:
        self._file.close()
        if self._lost_rows:
            raise EdgeNsvmError(f"{self._path}: {self._lost_rows} rows could not be written")


def _ends_in_newline(path: Path) -> bool:
    """After a power cut it may not."""
    with path.open("rb") as file:
        file.seek(-1, io.SEEK_END)
        return file.read() == b"\n"


def _line(values: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    # A spreadsheet would take it for a formula.
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value
