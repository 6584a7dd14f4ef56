"""The Raspberry Pi 5's power management chip."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from edge_nsvm.common.boards import detect_board
from edge_nsvm.power.meter import Meter
from edge_nsvm.power.vcgencmd import vcgencmd

_READING = re.compile(r"(\w+)_([AV]) (?:current|volt)\(\d+\)=([0-9.]+)")


class Pmic:
    name = "pi5-pmic"
    covers = "the board's own rails, without USB devices, HATs and conversion losses"

    def watts(self) -> float:
        readings = _READING.findall(vcgencmd("pmic_read_adc"))
        volts = {rail: float(value) for rail, unit, value in readings if unit == "V"}
        amps = {rail: float(value) for rail, unit, value in readings if unit == "A"}
        rails = [volts[rail] * amps[rail] for rail in amps if rail in volts]
        if not rails:
            raise ValueError("vcgencmd pmic_read_adc lists no rails")
        return sum(rails)


def find(root: Path) -> Iterator[Meter]:
    board = detect_board(root)
    # A board that we do not know may be a newer one with the same chip.
    if shutil.which("vcgencmd") and (board is None or board.name == "pi5"):
        yield Pmic()
