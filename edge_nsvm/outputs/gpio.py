"""Pins that are high while the state is a given class."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.outputs.addresses import PinRule, pin_rules
from edge_nsvm.outputs.record import FrameOutput, Record, State
from edge_nsvm.pictures.frames import Image


class Gpio(FrameOutput):
    """`assignments` are `[ZONE:]CLASS=PIN`, in BCM numbers. With no known state, every pin is low.

    `classes` are the model's, or with zones those of each zone by its name.
    """

    def __init__(
        self,
        assignments: Iterable[str],
        classes: Sequence[str] | Mapping[str | None, Sequence[str]],
    ) -> None:
        with needs_extra("gpio"):
            import gpiozero
        rules = pin_rules(assignments, classes if isinstance(classes, Mapping) else {None: classes})
        self._pins: list[tuple[Any, set[PinRule]]] = []
        self._shown: list[State] = []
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
        if (states := [record.state for record in records if record.state]) != self._shown:
            self._show(states)

    def outage(self, reason: str) -> None:
        self._show([])

    def interrupt(self) -> None:
        """A second signal, or a stuck output, would end the process before `close`."""
        self._interrupted = True
        self._show([])

    def close(self) -> None:
        from gpiozero import PinFixedPull

        self._show([])
        while self._pins:
            device, _ = self._pins.pop()
            pin = device.pin
            device.close()
            # gpiozero leaves a closed pin floating, and does so again for each that it knows of
            # when Python exits. A pull-down outlasts the process.
            with suppress(PinFixedPull):
                pin.pull = "down"
                del device.pin_factory.pins[pin.info]

    def _show(self, states: list[State]) -> None:
        self._shown = states
        levels = [
            (any(rule.holds(state) for rule in rules for state in states), device)
            for device, rules in self._pins
        ]
        # Pins fall before others rise, so that two relays never pull against each other.
        for high, device in sorted(levels, key=lambda level: level[0]):
            device.value = high and not self._interrupted
