"""Pins that are high while the state is a given class."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.outputs.addresses import pin_assignments
from edge_nsvm.outputs.record import Output, Record, State
from edge_nsvm.pictures.folders import as_taught
from edge_nsvm.pictures.frames import Image


class Gpio(Output):
    """`assignments` are `CLASS=PIN`, in BCM numbers. With no known state, every pin is low."""

    def __init__(self, assignments: Iterable[str], classes: Sequence[str]) -> None:
        with needs_extra("gpio"):
            import gpiozero
        pins = {
            number: {as_taught(name, classes) for name in names}
            for number, names in pin_assignments(assignments).items()
        }
        if strangers := set().union(*pins.values()) - set(classes):
            raise EdgeNsvmError(
                f"--gpio: the model has no class '{min(strangers)}', only: {', '.join(classes)}"
            )
        self._pins: list[tuple[Any, set[str]]] = []
        self._shown: State | None = None
        for number, labels in pins.items():
            try:
                with warnings.catch_warnings(action="ignore", category=gpiozero.PinFactoryFallback):
                    self._pins.append((gpiozero.OutputDevice(number), labels))
            # Each of gpiozero's pin libraries raises errors of its own.
            except Exception as error:
                self.close()
                raise EdgeNsvmError(
                    f"--gpio: cannot drive pin {number}: {error} "
                    "(on a Pi, gpiozero needs: sudo apt install python3-lgpio)"
                ) from error

    def write(self, image: Image, record: Record) -> None:
        if record.state is not self._shown:
            self._show(record.state)

    def outage(self, reason: str) -> None:
        self._show(None)

    def close(self) -> None:
        self._show(None)
        for pin, _ in self._pins:
            pin.close()

    def _show(self, state: State | None) -> None:
        self._shown, label = state, state.label if state else None
        # Pins fall before others rise, so that two relays never pull against each other.
        for pin, labels in sorted(self._pins, key=lambda entry: label in entry[1]):
            pin.value = label in labels
