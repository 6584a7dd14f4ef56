"""Pins that are high while the state is a given class."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.fields import Field, Fields, Kind, singles, titled
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.addresses import PinRule, pin_rules
from edge_nsvm.pictures.frames import Image


class Gpio(Output):
    """`assignments` are `[ZONE:]CLASS=PIN`, in BCM numbers. With no known state, every pin is low.

    `classes` are the model's, or with zones those of each zone by its name.
    """

    def __init__(
        self,
        assignments: Iterable[str],
        classes: Sequence[str] | Mapping[str | None, Sequence[str]],
        choices: Iterable[Field] = (),
    ) -> None:
        with needs_extra("gpio"):
            import gpiozero
        by_zone: Mapping[str | None, Sequence[str]]
        by_zone = classes if isinstance(classes, Mapping) else {None: classes}
        rules = pin_rules(assignments, by_zone, choices)
        self._pins: list[tuple[Any, set[PinRule]]] = []
        self._shown: list[Fields] = []
        self._lasting: set[PinRule] = set()
        self._interrupted = False
        for number, its_rules in rules.items():
            try:
                with warnings.catch_warnings(action="ignore", category=gpiozero.PinFactoryFallback):
                    self._pins.append((gpiozero.OutputDevice(number), its_rules))
            # Each of gpiozero's pin libraries raises errors of its own.
            except Exception as error:
                self.close()
                raise EdgeNsvmError(
                    f"--gpio: cannot drive pin {number}: {error} "
                    "(on a Pi, gpiozero needs: sudo apt install python3-lgpio)"
                ) from error

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        if (
            shown := [titled(records[0].shared), *(record.held for record in records)]
        ) != self._shown:
            self._shown = shown
            self._lasting = {rule for r in records if r.is_reading for rule in _holding(r)}
            self._show({rule for record in records for rule in _holding(record)})

    def outage(self, reason: str) -> None:
        """An alert is not over because the camera has gone."""
        self._shown = []
        self._show(self._lasting)

    def interrupt(self) -> None:
        """A second signal, or a stuck output, would end the process before `close`."""
        self._interrupted = True
        self._show(set())

    def close(self) -> None:
        from gpiozero import PinFixedPull

        self._show(set())
        while self._pins:
            device, _ = self._pins.pop()
            pin = device.pin
            device.close()
            # gpiozero leaves a closed pin floating, and does so again for each that it knows of
            # when Python exits. A pull-down outlasts the process.
            with suppress(PinFixedPull):
                pin.pull = "down"
                del device.pin_factory.pins[pin.info]

    def _show(self, holding: set[PinRule]) -> None:
        levels = [(bool(rules & holding), device) for device, rules in self._pins]
        # Pins fall before others rise, so that two relays never pull against each other.
        for high, device in sorted(levels, key=lambda level: level[0]):
            device.value = high and not self._interrupted


def _holding(record: Record) -> Iterator[PinRule]:
    """A zone's class and those that it counts, a reading that is on, and the frame's choices."""
    for field, value in record.shared.items():
        if field.kind is Kind.CHOICE:
            yield PinRule(field.name, value)
    subject, name = record.subject or (None, None)
    for single in singles(titled(record.held)):
        kind, value = single.field.kind, single.value
        if kind is Kind.FLAG and value and subject and name and record.is_reading:
            yield from (PinRule(subject.name, name), PinRule(None, name))
        elif value and (kind is Kind.CHOICE or (kind is Kind.COUNT and single.path)):
            label = single.path[0] if single.path else value
            yield from (PinRule(name, label), PinRule(None, label))
