"""The tables of a history, and their rows."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any, NamedTuple

from edge_nsvm.common.fields import Kind

FILE = "history.sqlite"
FORMAT = 1
APPLICATION = int.from_bytes(b"nsvm")

# Events lie in order of series and time, so a row of the timeline is one run of pages, and needs no
# index. `value` has no type, so that the class "10" stays a text.
TABLES = f"""
CREATE TABLE series (
    id INTEGER PRIMARY KEY, kind TEXT, name TEXT, field TEXT, type TEXT, title TEXT, unit TEXT,
    labels TEXT, UNIQUE (kind, name, field)
);
CREATE TABLE events (
    series INTEGER, time_ms INTEGER, value, picture INTEGER, PRIMARY KEY (series, time_ms)
) WITHOUT ROWID;
CREATE TABLE pictures (id INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER, zone TEXT, jpeg BLOB);
CREATE TABLE alive (time_ms INTEGER);
INSERT INTO alive VALUES (0);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
"""

ENDED = ""
"""The value of a series whose zone, reading or class has been removed. None is unknown."""


class Key(NamedTuple):
    kind: str
    """`zone`, `line`, `number` or `alert`. It and `name` are empty for the whole frame."""
    name: str
    field: str
    """As a CSV file names its column."""


@dataclass(frozen=True)
class Series:
    """One plain value of one subject, over time."""

    key: Key
    type: Kind
    title: str = ""
    unit: str = ""
    labels: tuple[str, ...] = ()
    """The states that it can have, or the class that it counts."""


@dataclass(frozen=True)
class Picture:
    time_ms: int
    zone: str | None
    """The zone that it shows, straightened. With None, it shows the whole frame, unturned."""
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Event:
    time_ms: int
    series: Series
    value: Any
    picture: int | None = None


ONLINE, OFFLINE, STOPPED = "online", "offline", "stopped"
CAMERA = Series(Key("", "", "camera"), Kind.CHOICE, "Camera", labels=(ONLINE, OFFLINE, STOPPED))
"""The other series say nothing of the times when this one is not `ONLINE`."""


def read_series(db: sqlite3.Connection) -> dict[int, Series]:
    return {
        number: Series(Key(*key), Kind(kind), title, unit, tuple(json.loads(labels)))
        for number, *key, kind, title, unit, labels in db.execute("SELECT * FROM series")
    }
