"""Rules on a state, a count or a number, with a hold time and hysteresis."""

from collections.abc import Mapping
from typing import Any

from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.live.readings.numbers import NumberReading
from edge_nsvm.live.readings.reading import Reading
from edge_nsvm.live.scene import Scene
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.names import ZONE
from edge_nsvm.pictures.folders import as_taught
from edge_nsvm.zones.readings import Alert

ALERT = Field("alert", Kind.TEXT)
ON = Field("on", Kind.FLAG, title="")

_BAND = 0.1
"""A count's hysteresis, as a share of its limit, unless the file gives one."""
_LEAST_NEAR_S, _LEAST_CLEAR_S = 10.0, 1.0


class AlertReading(Reading):
    """What it watches is over the limit, near it (within the hysteresis), clear of it, or unknown.

    Time over the limit adds up to the hold, time near it counts against that, and being clear
    starts again. Once on, it takes a quarter of the hold of being clear to go off, or the whole
    hold of not being over. While nothing is known, all its clocks stand still.
    """

    def __init__(self, alert: Alert, kept: dict[str, Any]) -> None:
        super().__init__(ALERT, alert.name, kept)
        self.alert, self._on = alert, bool(kept.get("on"))
        self.fields = {ON: self._on}
        self._over_s = self._under_s = self._clear_s = 0.0
        self._last: tuple[float, bool] | None = None
        self._spellings: dict[tuple[str, ...], str] = {}

    def step(
        self,
        scene: Scene,
        by_subject: Mapping[object, Record],
        numbers: Mapping[str, NumberReading],
    ) -> bool:
        was_on, clock_s, last = self._on, scene.frame.clock_s, self._last
        self._last = None
        if standing := self._standing(scene, by_subject, numbers):
            over, clear = standing
            # The time between two frames counts only where both say the same.
            follows = last and scene.previous and last[1] == over
            self._last = clock_s, over
            self._advance(over, clear, clock_s - last[0] if last and follows else 0.0, scene)
        if self._on != was_on:
            self._over_s = self._under_s = self._clear_s = 0.0
            self.fields, self.kept["on"] = {ON: self._on}, self._on
        return self.report(scene, self._on != was_on).changed

    def _advance(self, over: bool, clear: bool, passed_s: float, scene: Scene) -> None:
        hold_s = self.alert.hold_s
        if not self._on:
            self._over_s = 0 if clear else max(self._over_s + (passed_s if over else -passed_s), 0)
            self._on = over and self._over_s >= hold_s - 1e-6
        elif clear and (self.alert.state or scene.frame.still):  # A state has been debounced.
            self._on = False
        else:
            self._under_s = 0 if over else self._under_s + passed_s
            self._clear_s = self._clear_s + passed_s if clear else 0
            lapsed = self.alert.hysteresis is None and self._under_s >= max(hold_s, _LEAST_NEAR_S)
            self._on = not lapsed and self._clear_s < max(hold_s / 4, _LEAST_CLEAR_S)

    def _standing(
        self,
        scene: Scene,
        by_subject: Mapping[object, Record],
        numbers: Mapping[str, NumberReading],
    ) -> tuple[bool, bool] | None:
        """Whether it is over the limit, and whether clear of it."""
        alert = self.alert
        if alert.number:
            reading = numbers[alert.number]
            digits = (by_subject.get((ZONE, name)) for name in reading.number.zones)
            if reading.value is None or any(not each or each.withheld for each in digits):
                return None
            return self._compare(reading.value, reading.value)
        record = by_subject.get((ZONE, alert.zone) if alert.zone else None)
        if not (record and (result := record.result) and (state := record.state)):
            return None
        classes = tuple(result.scores)
        if classes not in self._spellings:
            self._spellings = {classes: as_taught(alert.state or alert.count or "", classes)}
        label = self._spellings[classes]
        if alert.count and not result.counts:
            # Of zones that do not count, it is the number in that state. Unknown ones may be too.
            zones = [each for each in scene.records if each.zone and each.state]
            labels = [None if z.withheld else z.state and z.state.label for z in zones]
            return self._compare(labels.count(label), labels.count(label) + labels.count(None))
        if result.label is None or state.label is None or label not in classes:
            return None
        if alert.state:
            return state.shows(label), not state.shows(label)
        record.muted = True
        return self._compare(count := state.counts.get(label, 0), count)

    def _compare(self, least: float, most: float) -> tuple[bool, bool] | None:
        above, below, band = self.alert.above, self.alert.below or 0, self.alert.hysteresis
        if band is None:
            band = round(_BAND * (below if above is None else above)) if self.alert.count else 0
        if above is None:
            over, maybe_over, clear = most < below, least < below, least >= below + band
        else:
            over, maybe_over, clear = least > above, most > above, most <= above - band
        return None if maybe_over and not over else (over, clear)
