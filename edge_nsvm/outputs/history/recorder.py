"""The output that turns records into a history's events."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from edge_nsvm.common.fields import Field, Fields, Kind, singles, titled
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.courier import Courier
from edge_nsvm.outputs.history.schema import (
    CAMERA,
    ENDED,
    OFFLINE,
    ONLINE,
    STOPPED,
    Key,
    Picture,
    Series,
)
from edge_nsvm.outputs.history.store import Store
from edge_nsvm.outputs.history.writer import Change, Writer
from edge_nsvm.outputs.pictures import jpeg, seen
from edge_nsvm.outputs.record import zone_totals
from edge_nsvm.pictures.frames import Image

WRITE_S = 2.0
"""The least time between two writes, and so about the most that a power cut loses."""
SAMPLE_MS = 60_000
"""Between two values of a measure, and two notes that the run is alive."""
BURST, STEADY_MS = 200, 30_000
"""A subject that never rests gets 200 pictures, and then one each 30 s, to spare the card."""
WAITING_BYTES = 4 << 20
"""What a slow or full disk may hold back in pictures, and about as much in events."""
_MOST_WAITING, _DAY_MS = 10_000, 86_400_000
_MOST_PIXELS, _QUALITY = 640 * 480, 85


class History(Output):
    """Keeps each value that has a title whenever it changes, with the picture that changed it.

    If `live`, a thread does the writing, and a disk that is slow or full loses pictures first.
    """

    def __init__(self, folder: Path, cap_bytes: int, *, live: bool) -> None:
        self._writer, self._live = Writer(folder, cap_bytes), live
        self.store = Store(folder)
        self._last = self._writer.last
        self._waiting: deque[Change] = deque()
        self._now_ms, self._sampled_ms = self._writer.opened_ms, 0
        # Two sums, so that each has one thread that writes it.
        self._taken_bytes = self._written_bytes = 0
        self._turn, self._closing = threading.Lock(), threading.Event()
        self._courier: Courier[None] = Courier(f"Saving to {folder}", self._write)
        self._courier.patient = True
        self._layout: list[object] = []
        self._pictured_ms: dict[object, int] = {}

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        now_ms, shared = self._tick(records[0].time_s), records[0].shared
        if due := abs(now_ms - self._sampled_ms) >= SAMPLE_MS:
            self._sampled_ms = now_ms
        layout: list[object] = [(record.subject, id(record.classifier)) for record in records]
        is_new, self._layout = layout != self._layout, layout
        self._note([(CAMERA, ONLINE)])
        self._note(list(_values(None, shared)), image)
        present = {CAMERA.key, *(series.key for series, _ in _values(None, shared))}
        for record in records:
            if (measured := due or is_new or record.changed) or record.added:
                values = list(_values(record.subject, _standing(record, measured)))
                present.update(series.key for series, _ in values)
                self._note(values, image, record)
        if (is_new or any(record.changed for record in records)) and len(records) > 1:
            self._note(totals := list(_values(None, zone_totals(records))))
            present.update(series.key for series, _ in totals)
        if is_new:
            self._note(
                [(each, ENDED) for each, _ in self._last.values() if each.key not in present]
            )
        if due or self._waiting:
            self._courier.send(None)
        while not self._live and self._is_behind():
            self._write_batch()

    def outage(self, reason: str) -> None:
        self._note_camera(OFFLINE)

    def close(self) -> None:
        self._closing.set()
        if CAMERA.key in self._last:
            self._note_camera(STOPPED)
        self._courier.close()
        with self._turn:
            self._writer.close()

    def _note_camera(self, state: str) -> None:
        self._tick(time.time())
        self._note([(CAMERA, state)])
        self._courier.send(None)

    def _tick(self, time_s: float) -> int:
        """Events keep their order, within a millisecond too, and while the clock is behind.

        A Pi has no clock of its own, and after a power cut starts at the last hour that it saved.
        """
        now_ms = round(1e3 * time_s)
        self._now_ms = self._now_ms + 1 if 0 <= self._now_ms - now_ms < _DAY_MS else now_ms
        return self._now_ms

    def _note(
        self, values: list[tuple[Series, Any]], image: Image | None = None, of: Record | None = None
    ) -> None:
        changed = [each for each in values if self._last.get(each[0].key, (0, ...))[1] != each[1]]
        if not changed or len(self._waiting) >= _MOST_WAITING:
            return
        self._last.update((series.key, (series, value)) for series, value in changed)
        picture = None
        if image is not None and any(series.type is not Kind.MEASURE for series, _ in changed):
            picture = self._picture(image, of)
        self._waiting.append((self._now_ms, changed, picture))

    def _picture(self, image: Image, record: Record | None) -> Picture | None:
        subject, now_ms = record and record.subject, self._now_ms
        if self._live:
            earliest_ms = now_ms - BURST * STEADY_MS
            spent_ms = min(max(self._pictured_ms.get(subject, 0), earliest_ms), now_ms) + STEADY_MS
            if spent_ms > now_ms or self._taken_bytes - self._written_bytes > WAITING_BYTES:
                return None
            self._pictured_ms[subject] = spent_ms
        # The picture is the one that the model saw, so that it can be taught.
        classifier, zone = record and record.classifier, record and record.zone
        if classifier and classifier.model.head.sees_whole_frames:
            zone = None
        where = record if zone or (record and record.pose) else None
        content = jpeg(seen(image, where, _MOST_PIXELS), _QUALITY)
        self._taken_bytes += len(content)
        return Picture(now_ms, zone.name if zone else None, content)

    def _is_behind(self) -> bool:
        waiting_bytes = self._taken_bytes - self._written_bytes
        return waiting_bytes > WAITING_BYTES or 2 * len(self._waiting) > _MOST_WAITING

    def _write(self, _: None) -> None:
        while self._write_batch():
            pass
        self._closing.wait(WRITE_S)

    def _write_batch(self) -> bool:
        """Whether the batch was full."""
        with self._turn:
            batch, size_bytes, waiting = list[Change](), 0, self._waiting.copy()
            while waiting and size_bytes + 32 * len(batch) < self._writer.batch_bytes:
                batch.append(change := waiting.popleft())
                size_bytes += len(change[2].jpeg) if change[2] else 0
            self._writer.write(batch, self._now_ms)
            self._written_bytes += size_bytes
            for _ in batch:
                self._waiting.popleft()
            return bool(waiting)


def _standing(record: Record, measured: bool) -> Fields:
    """Its fields as they are held, and where they are `measured`, this frame's measures."""
    fields = {**titled(record.added), **titled(record.held)}
    if measured:
        return fields | {f: value for f, value in record.own().items() if f.kind is Kind.MEASURE}
    return {field: value for field, value in fields.items() if field.kind is not Kind.MEASURE}


def _values(subject: tuple[Field, str] | None, fields: Fields) -> Iterator[tuple[Series, Any]]:
    for single in singles(titled(fields)):
        is_rounded = single.field.kind is Kind.MEASURE and single.value is not None
        value = round(single.value, 2) if is_rounded else single.value
        yield _series(subject, single.field, single.names), value


@lru_cache(4096)
def _series(subject: tuple[Field, str] | None, field: Field, names: tuple[str, ...]) -> Series:
    key = Key(subject[0].name if subject else "", subject[1] if subject else "", ":".join(names))
    title = (field.title or "").format(" ".join(names[1:]))
    return Series(key, field.kind, title, field.unit, field.options or names[1:2])
