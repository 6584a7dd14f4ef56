"""Identities for located objects, how long they stay in a zone, and their crossings of lines."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.engine._engine import Tracker
from edge_nsvm.live.readings.reading import Reading
from edge_nsvm.live.scene import Scene
from edge_nsvm.outputs import Record
from edge_nsvm.pictures.frames import YuvPlanes
from edge_nsvm.zones.readings import Line

LINE = Field("line", Kind.TEXT)
CROSSINGS = Field("crossings", Kind.TOTAL, title="{}")
DWELL = Field("dwell_s", Kind.MEASURE, "s", "Longest stay", short="dwell", quantity="duration")


class Tracks:
    """Zones that count the same classes share a tracker, so an object keeps its id between them."""

    def __init__(self) -> None:
        self.trackers: dict[tuple[str, ...], Tracker] = {}
        self._next_id = 1

    def restart(self) -> None:
        self._next_id = max([self._next_id, *(each.next_id for each in self.trackers.values())])
        self.trackers = {}

    def step(self, scene: Scene) -> None:
        sharing: dict[tuple[str, ...], list[Record]] = {}
        # The whole frame is last, and its objects are to be followed before any zone's.
        for record in reversed(scene.records):
            if (result := record.result) and result.counts:
                sharing.setdefault(tuple(result.counts), []).append(record)
        for classes, records in sharing.items():
            if not (tracker := self.trackers.get(classes)):
                first_id = self._next_id + 10**8 * len(self.trackers)
                tracker = self.trackers[classes] = Tracker(classes, first_id % 2**32)
            image = scene.frame.image
            height, width = (image.y if isinstance(image, YuvPlanes) else image).shape[:2]
            groups = [
                (area if record.zone else 0, record.result.objects if record.result else ())
                for area, record in enumerate(records, 1)
            ]
            stays_ms = tracker.step(groups, width / height, int(1e3 * scene.frame.clock_s))
            for record, stay_ms in zip(records, stays_ms, strict=True):
                if record.zone:
                    record.added[DWELL] = None if record.withheld else round(stay_ms / 100) / 10


class LineCounter(Reading):
    def __init__(self, line: Line, index: int, kept: dict[str, Any]) -> None:
        super().__init__(LINE, line.name, kept)
        self._line, self._index = line, index
        self._classes: tuple[str, ...] | None = None
        self._looked_s = 0.0

    def step(self, scene: Scene, classes: tuple[str, ...], tracker: Tracker | None) -> bool:
        start, end = self._line.start, self._line.end
        if scene.follow:
            start, end = scene.follow(start), scene.follow(end)
        crossed = tracker.cross(self._index, start, end) if tracker else None
        changed = self._line.daily and self._is_new_day(scene.time_s)
        if changed:
            self.kept["crossings"] = {}
        if changed or crossed or classes != self._classes:
            self._add(classes, crossed or {})
        record = self.report(scene, changed or bool(crossed))
        record.ends = start, end
        return record.changed

    def _add(self, classes: tuple[str, ...], crossed: Mapping[str, tuple[int, int]]) -> None:
        totals = dict(self.kept.get("crossings", {}))
        for name in classes:
            before, (ins, outs) = totals.get(name, {"in": 0, "out": 0}), crossed.get(name, (0, 0))
            totals[name] = {"in": before["in"] + ins, "out": before["out"] + outs}
        self.kept["crossings"], self._classes = totals, classes
        self.fields = {CROSSINGS: {name: totals[name] for name in classes}}

    def _is_new_day(self, time_s: float) -> bool:
        if abs(time_s - self._looked_s) < 1:
            return False
        self._looked_s, today = time_s, date.fromtimestamp(time_s)
        day = self.kept.setdefault("day", str(today))
        # A Pi has no clock of its own, and may start up believing that it is still yesterday.
        if day in (str(today), str(today + timedelta(1))):
            return False
        self.kept["day"] = str(today)
        return True
