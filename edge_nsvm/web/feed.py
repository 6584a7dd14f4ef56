"""Hands frames from the live loop to whoever is waiting for one, and does nothing otherwise."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from edge_nsvm.cameras import to_bgr
from edge_nsvm.models.result import Result
from edge_nsvm.outputs import Output, Record
from edge_nsvm.pictures.frames import Image, View
from edge_nsvm.pictures.zones import quad_around
from edge_nsvm.web.shot import Heat, Layout, Sample, Shot, followed_crop

_LINGER_S = 3.0
_SAMPLES = 64
_MOST_HEAT_MAPS = 16


@dataclass(frozen=True, eq=False)
class _Wish:
    heat: bool
    zone: str | None
    shot: Future[Shot] = field(default_factory=Future)


class Feed(Output):
    """A viewer asks for each frame once it has shown the last, so a slow one builds no queue."""

    def __init__(self) -> None:
        self.fault = ""
        """Why there are no frames."""
        self.layout = Layout()
        self._wishes: set[_Wish] = set()
        self._wished = threading.Condition()
        self._wished_s = -math.inf
        self._samples: deque[Sample] = deque(maxlen=_SAMPLES)
        self._count = 0
        self._explained: dict[str | None, tuple[Result, Heat]] = {}

    @property
    def watched(self) -> bool:
        return bool(self._wishes) or time.monotonic() - self._wished_s < _LINGER_S

    def wait_for_viewer(self, timeout_s: float) -> bool:
        with self._wished:
            return self._wished.wait_for(lambda: self.watched, timeout_s)

    async def next_shot(
        self, timeout_s: float, *, heat: bool = False, zone: str | None = None
    ) -> Shot | None:
        wish = _Wish(heat, zone)
        with self._wished:
            self._wishes.add(wish)
            self._wished.notify_all()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(wish.shot), timeout_s)
        except TimeoutError:
            return None
        finally:
            with self._wished:
                self._wishes.discard(wish)
                self._wished_s = time.monotonic()

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        self.fault = ""
        if not self.watched:
            self._samples.clear()
            return
        self._count += 1
        readings = [record for record in records if record.is_reading]
        records = [record for record in records if not record.is_reading]
        if any(record.result for record in records):
            time_ms = sum(record.time_ms["total"] for record in records)
            energy_mj = sum(record.energy_mj for record in records)
            gated = all(record.gated for record in records)
            self._samples.append(Sample(self._count, time_ms, energy_mj, gated))
        with self._wished:
            wishes = [wish for wish in self._wishes if wish.shot.set_running_or_notify_cancel()]
            self._wishes.clear()
            if not wishes:
                return
            self._wished_s = time.monotonic()
        self._follow_layout(records)
        heat = self._heat(image, records, {wish.zone for wish in wishes if wish.heat})
        samples = tuple(self._samples)
        pixels = to_bgr(image)
        shot = Shot(
            pixels.copy() if pixels is image else pixels,
            records,
            self.layout,
            heat,
            samples,
            readings,
        )
        for wish in wishes:
            wish.shot.set_result(shot)

    def outage(self, reason: str) -> None:
        self.fault = reason

    def _follow_layout(self, records: Sequence[Record]) -> None:
        zones = tuple(record.zone for record in records if record.zone)
        models = {id(r.classifier.model): r.classifier.model for r in records if r.classifier}
        if zones != self.layout.zones or list(models) != list(map(id, self.layout.models)):
            self.layout = Layout(self.layout.edition + 1, zones, tuple(models.values()))

    def _heat(
        self, image: Image, records: Sequence[Record], zones: Collection[str | None]
    ) -> list[Heat]:
        """Of many zones, only those in alarm and those asked for, as each costs a frame."""
        before, self._explained = self._explained, {}
        for record in records if zones else ():
            zone, result, classifier = record.zone, record.result, record.classifier
            if not result or not classifier or len(self._explained) == _MOST_HEAT_MAPS:
                continue
            name = zone.name if zone else None
            asked = len(records) == 1 or name in zones
            if record.withheld or not (asked or result.nearest == classifier.model.head.alarm):
                continue
            # A gated frame repeats the last result, and so its evidence.
            if name in before and before[name][0] is result:
                self._explained[name] = before[name]
            else:
                evidence = classifier.explain(image, corners=record.corners, pose=record.pose)
                view, crop = classifier.model.view, followed_crop(record)
                view = replace(view, crop=View().crop) if crop else view
                heat = Heat(
                    evidence, view, crop or (record.corners and quad_around(record.corners))
                )
                self._explained[name] = result, heat
        return [heat for _, heat in self._explained.values()]
