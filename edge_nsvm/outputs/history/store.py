"""Reading a history, from any thread and while it is written."""

import heapq
import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Kind
from edge_nsvm.outputs.history.schema import (
    CAMERA,
    ENDED,
    FILE,
    Event,
    Picture,
    Series,
    read_series,
)

Point: TypeAlias = tuple[int, Any, int | None]
"""An event's time, value and picture."""

_MOST_SLOTS, _LEAST_SLOTS, _ALL_SLOTS = 360, 60, 6000
_POINTS = "SELECT time_ms, value, picture FROM events WHERE series = ?"
_WITHIN = f"{_POINTS} AND time_ms >= ? AND time_ms < ?"


@dataclass(frozen=True)
class Store:
    """Times are Unix milliseconds, from `start_ms` up to but without `end_ms`.

    A `subject` is a kind and a name, as `zone bay 1`. A `label` is a state, or a class counted.
    """

    folder: Path

    def series(self) -> list[Series]:
        with self._reading() as db:
            return list(read_series(db).values())

    def picture(self, number: int) -> Picture | None:
        """None once it has made room for newer ones."""
        with self._reading() as db:
            query = "SELECT time_ms, zone, jpeg FROM pictures WHERE id = ?"
            return next((Picture(*row) for row in db.execute(query, [number])), None)

    def events(
        self,
        start_ms: int,
        end_ms: int,
        subject: str = "",
        label: str = "",
        *,
        count: int = 1000,
        newest_first: bool = True,
        pictured: bool = False,
    ) -> list[Event]:
        """The first `count`, and any others of the same moment, so that paging by time loses none.

        With `pictured`, measures and sums over zones are left out, as they have no pictures.
        """

        def of_series(number: int, series: Series) -> Iterator[Event]:
            chosen = bool(label) and series.type is Kind.CHOICE
            order = "DESC" if newest_first else ""
            query = f"{_WITHIN} AND value {'=' if chosen else 'IS NOT'} ? ORDER BY time_ms {order}"
            rows = db.execute(query, (number, start_ms, end_ms, label if chosen else ENDED))
            return (Event(time_ms, series, value, picture) for time_ms, value, picture in rows)

        with self._reading() as db:
            streams = [
                of_series(number, series)
                for number, series in _chosen(db, subject, label).items()
                if not pictured or _is_pictured(series)
            ]
            found: list[Event] = []
            for event in heapq.merge(*streams, key=lambda e: e.time_ms, reverse=newest_first):
                if len(found) >= count and event.time_ms != found[-1].time_ms:
                    break
                found.append(event)
            return found

    def timeline(
        self, start_ms: int, end_ms: int, subject: str = "", label: str = ""
    ) -> list[tuple[Series, list[Point]]]:
        """The camera's series, and each chosen one, from the event that stood at the start."""
        with self._reading() as db:
            chosen = {n: each for n, each in read_series(db).items() if each.key == CAMERA.key}
            chosen |= _chosen(db, subject, label)
            slots = min(max(_ALL_SLOTS // (len(chosen) or 1), _LEAST_SLOTS), _MOST_SLOTS)
            rows = []
            for number, series in chosen.items():
                before = f"{_POINTS} AND time_ms < ? ORDER BY time_ms DESC LIMIT 1"
                points = db.execute(before, (number, start_ms)).fetchall()
                points += _thinned(db, number, series, start_ms, end_ms, slots)
                if any(value != ENDED for _, value, _ in points):
                    rows.append((series, points))
            return rows

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        path = self.folder.absolute() / FILE
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
                db.executescript("PRAGMA cache_size = -512; BEGIN")
                yield db
        except sqlite3.Error as error:
            raise EdgeNsvmError(f"{path}: cannot read: {error}") from error


def subject_of(series: Series) -> str:
    return f"{series.key.kind} {series.key.name}".strip()


def _chosen(db: sqlite3.Connection, subject: str, label: str) -> dict[int, Series]:
    return {
        number: series
        for number, series in read_series(db).items()
        if subject in ("", subject_of(series)) and label in ("", *series.labels)
    }


def _is_pictured(series: Series) -> bool:
    is_sum = not series.key.kind and series.key.field.startswith("total")
    return series.type is not Kind.MEASURE and not is_sum


def _thinned(
    db: sqlite3.Connection, number: int, series: Series, start_ms: int, end_ms: int, slots: int
) -> list[Point]:
    """All the events, or where they are more than a screen shows, a few of each slot of time.

    Those are the first two, so that a brief state stays brief, the last, and a number's extremes.
    """
    points = db.execute(f"{_WITHIN} LIMIT ?", (number, start_ms, end_ms, 3 * slots)).fetchall()
    if len(points) < 3 * slots:
        return points
    queries = [f"{_WITHIN} LIMIT 2", f"{_WITHIN} ORDER BY time_ms DESC LIMIT 1"]
    if series.type in (Kind.COUNT, Kind.MEASURE):
        extreme = f"{_WITHIN} AND value < '' GROUP BY series"  # Any number is less than any text.
        queries += [extreme.replace("value,", f"{each}(value),", 1) for each in ("min", "max")]
    edges = [start_ms + (end_ms - start_ms) * slot // slots for slot in range(slots + 1)]
    kept = {
        point[0]: point
        for slot in itertools.pairwise(edges)
        for query in queries
        for point in db.execute(query, (number, *slot))
    }
    return [kept[time_ms] for time_ms in sorted(kept)]
