"""The zones file's lines, numbers and alerts, and what makes each valid."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.toml_file import unknown_key
from edge_nsvm.engine._engine import MAX_DIGITS, MAX_LINES
from edge_nsvm.zones.zone import MAX_ZONES, Point, Zone, check_zones, checked_name

_MEASURED = ("water", "gas", "energy")


@dataclass(frozen=True)
class Line:
    name: str
    start: Point
    end: Point
    """An object goes "in" towards the right hand of someone who walks from `start` to here."""
    daily: bool = False
    """Its totals start again at midnight."""

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> Self:
        table = _Table(written, "name from to reset")
        start, end = table.point("from"), table.point("to")
        if math.dist(start, end) < 1e-3:
            raise EdgeNsvmError("from and to are the same point")
        reset = table.get("reset", '"daily" or "never"', lambda v: v in ("daily", "never"))
        return cls(table.name(), start, end, reset == "daily")


@dataclass(frozen=True)
class Number:
    name: str
    zones: tuple[str, ...]
    """The most significant digit first."""
    decimals: int = 0
    unit: str = ""
    increasing: bool = False
    max_rate: float | None = None
    """Units a minute."""
    measures: str | None = None
    set_to: float | None = None
    """A person's reading, which is taken once."""

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> Self:
        table = _Table(written, "name zones decimals unit increasing max-rate measures set")
        zones = table.get(
            "zones",
            f'a list of 1 to {MAX_DIGITS} zones, the first digit\'s first, such as ["d1", "d2"]',
            lambda v: isinstance(v, list | tuple) and 0 < len(v) <= MAX_DIGITS,
            required=True,
        )
        names = tuple(map(_name, zones))
        if len(set(names)) < len(names):
            raise EdgeNsvmError(f"it lists the zone '{Counter(names).most_common()[0][0]}' twice")
        decimals = table.get(
            "decimals",
            f"a whole number from -{MAX_DIGITS} to {MAX_DIGITS}",
            lambda v: type(v) is int and abs(v) <= MAX_DIGITS,
        )
        number = cls(
            table.name(),
            names,
            decimals or 0,
            table.get("unit", 'a text such as "m³"', _is_unit) or "",
            bool(table.get("increasing", "true or false", lambda v: isinstance(v, bool))),
            table.get("max-rate", "a number above 0", lambda v: _is_number(v) and v > 0),
            table.get("measures", '"water", "gas" or "energy"', lambda v: v in _MEASURED),
            table.get("set", "a number", _is_number),
        )
        if number.set_to is not None:
            number.digits_of(number.set_to)
        return number

    def value_of(self, digits: int) -> float:
        value: float = digits * 10**-self.decimals
        return digits / 10**self.decimals if self.decimals > 0 else value

    def digits_of(self, value: float) -> int:
        most = self.value_of(10 ** len(self.zones) - 1)
        if not 0 <= value <= most:
            raise EdgeNsvmError(f"its digits show 0 to {most}, so it cannot be {value}")
        return round(value * 10.0**self.decimals)


@dataclass(frozen=True)
class Alert:
    """On a `state`, or on a `count` or a `number` that is `above` or `below` a limit."""

    name: str
    zone: str | None = None
    number: str | None = None
    count: str | None = None
    state: str | None = None
    above: float | None = None
    below: float | None = None
    hold_s: float = 0.0
    hysteresis: float | None = None

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> Self:
        table = _Table(written, "name zone number count state above below for hysteresis")
        zone, number, count, state = map(table.text, ("zone", "number", "count", "state"))
        above, below = (table.get(key, "a number", _is_number) for key in ("above", "below"))
        hold_s, hysteresis = (
            table.get(key, f"a number {what}, from 0 up", lambda v: _is_number(v) and v >= 0)
            for key, what in (("for", "of seconds"), ("hysteresis", "in the limit's unit"))
        )
        if sum(each is not None for each in (number, count, state)) != 1:
            raise EdgeNsvmError("it needs one of state, count and number, and only one")
        if zone and number:
            raise EdgeNsvmError("it watches either a zone or a number, and not both")
        if state and (above, below, hysteresis) != (None, None, None):
            raise EdgeNsvmError("a state has no above, below or hysteresis. Did you mean count?")
        if not state and (above is None) == (below is None):
            raise EdgeNsvmError("it needs either above or below. For both, write two alerts")
        return cls(table.name(), zone, number, count, state, above, below, hold_s or 0, hysteresis)


READERS: Mapping[str, Callable[[Mapping[str, Any]], Line | Number | Alert]] = {
    "line": Line.of,
    "number": Number.of,
    "alert": Alert.of,
}
"""By the name of the table."""


@dataclass(frozen=True)
class Plan:
    """All that a zones file holds. One that exists names nothing that it lacks."""

    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    numbers: tuple[Number, ...] = ()
    alerts: tuple[Alert, ...] = ()

    def __post_init__(self) -> None:
        check_zones(self.zones)
        for kind, names in self.names.items():
            if len(names) > (most := MAX_LINES if kind == "line" else MAX_ZONES):
                raise EdgeNsvmError(f"{len(names):,} {kind}s are over the limit of {most:,}")
            if len(set(names)) < len(names):
                name = Counter(names).most_common()[0][0]
                raise EdgeNsvmError(f"the name '{name}' is repeated: each {kind} needs its own")
        known = {"zone": {zone.name for zone in self.zones}, "number": set(self.names["number"])}
        for user, kind, used in (
            *((f"number '{n.name}'", "zone", zone) for n in self.numbers for zone in n.zones),
            *((f"alert '{a.name}'", "zone", a.zone) for a in self.alerts),
            *((f"alert '{a.name}'", "number", a.number) for a in self.alerts),
        ):
            if used is not None and used not in known[kind]:
                raise EdgeNsvmError(f"{user}: there is no {kind} '{used}'")

    @property
    def names(self) -> dict[str, list[str]]:
        """Those of the readings, by their table."""
        return {
            "line": [each.name for each in self.lines],
            "number": [each.name for each in self.numbers],
            "alert": [each.name for each in self.alerts],
        }

    @property
    def sees_whole_frame(self) -> bool:
        on_frame = (not (alert.zone or alert.number) for alert in self.alerts)
        return bool(not self.zones or self.lines or any(on_frame))


class _Table:
    def __init__(self, written: Mapping[str, Any], keys: str) -> None:
        self._values = {key.replace("_", "-"): value for key, value in written.items()}
        for key in self._values:
            if key not in keys.split():
                raise EdgeNsvmError(unknown_key(key, keys.split()))

    def get(
        self, key: str, what: str, fits: Callable[[Any], object], required: bool = False
    ) -> Any:
        value = self._values.get(key)
        if (required and value is None) or (value is not None and not fits(value)):
            raise EdgeNsvmError(f"{key} must be {what}")
        return value

    def name(self) -> str:
        return _name(self._values.get("name"))

    def text(self, key: str) -> str | None:
        value = self.get(key, "a name in quotes", lambda v: type(v) in (str, int) and v != "")
        return None if value is None else _name(value)

    def point(self, key: str) -> Point:
        x, y = self.get(
            key,
            "[x, y], as shares of the frame from 0 to 1, and not pixels",
            lambda v: (
                isinstance(v, list | tuple)
                and len(v) == 2
                and all(_is_number(each) and 0 <= each <= 1 for each in v)
            ),
            required=True,
        )
        return float(x), float(y)


def _name(written: object) -> str:
    return checked_name(str(written) if type(written) is int else written)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e30


def _is_unit(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and len(value) <= 32
