"""Digits joined into one value."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.engine._engine import FULL_TRUST_MS, NumberReader
from edge_nsvm.live.readings.reading import Reading
from edge_nsvm.live.scene import Scene
from edge_nsvm.outputs import Record
from edge_nsvm.outputs.names import ZONE
from edge_nsvm.zones.readings import Number

NUMBER = Field("number", Kind.TEXT)

# As Home Assistant spells them. Its energy dashboard takes no others.
_ENERGY_UNITS = ("Wh", "kWh", "MWh", "GWh", "MJ", "GJ")
_VOLUME_UNITS = ("m³", "ft³", "CCF", "L", "gal")
_SPELLINGS = {unit.casefold().replace("³", "3"): unit for unit in _ENERGY_UNITS + _VOLUME_UNITS}

_log = logging.getLogger(__name__)


class NumberReading(Reading):
    def __init__(self, number: Number, kept: dict[str, Any]) -> None:
        super().__init__(NUMBER, number.name, kept)
        self.number, self._field = number, _value_field(number)
        self.value: float | None = None
        self._zones = [(ZONE, name) for name in number.zones]
        rate = (number.max_rate or 0) * 10.0**number.decimals
        self._reader = NumberReader(len(number.zones), number.increasing, rate)
        self._was_set = False
        # A value that was read with other digits or decimals says nothing of these.
        if kept.get("value") is not None and kept.get("format") == self._format:
            with suppress(EdgeNsvmError):
                self._reader.set(number.digits_of(kept["value"]), kept.get("trusted_ms", 0))
        self._show()

    def take(self, number: Number) -> None:
        """Take over a `set` that is new."""
        if number.set_to is not None and number.set_to != self.kept.get("set"):
            self.set(number.set_to)
        self.kept["set"] = number.set_to

    def set(self, value: float) -> None:
        self._reader.set(self.number.digits_of(value), FULL_TRUST_MS)
        self._was_set = True

    def step(self, scene: Scene, by_subject: Mapping[object, Record]) -> bool:
        results = []
        for zone in self._zones:
            if record := by_subject.get(zone):
                record.quiet = record.muted = True
            results.append(record.result if record and not record.withheld else None)
        frame, before = scene.frame, self.value
        is_new = self._reader.read(results, None if frame.still else int(1e3 * frame.clock_s))
        if is_new or self._was_set:
            self._show()
            if self.number.increasing and (self.value or 0) < (before or 0) and not self._was_set:
                _log.warning("%s: went back from %s to %s", self.number.name, before, self.value)
        self.kept["trusted_ms"], self._was_set = self._reader.trusted_ms, False
        return self.report(scene, self.value != before).changed

    @property
    def _format(self) -> list[int]:
        return [len(self.number.zones), self.number.decimals]

    def _show(self) -> None:
        digits = self._reader.value
        self.value = None if digits is None else self.number.value_of(digits)
        self.fields = {self._field: self.value}
        self.kept |= {"value": self.value, "format": self._format}


def _value_field(number: Number) -> Field:
    unit = _SPELLINGS.get(number.unit.casefold().replace("³", "3").replace("^", ""), number.unit)
    if not number.increasing:
        return Field("value", Kind.COUNT, number.unit, "")
    if unit in _ENERGY_UNITS and number.unit.startswith("m"):  # Milli, and not mega.
        unit = number.unit
    volume = "gas" if "gas" in number.name.casefold() else "water"
    measures = "energy" if unit in _ENERGY_UNITS else volume if unit in _VOLUME_UNITS else ""
    return Field("value", Kind.TOTAL, unit, "", quantity=number.measures or measures)
