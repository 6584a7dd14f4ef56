"""Shares energy out over frames."""

import logging
import platform
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from edge_nsvm.common.boards import Board, detect_board
from edge_nsvm.power import battery, ina2xx, ina3221, pmic, rapl
from edge_nsvm.power.meter import Meter
from edge_nsvm.power.sampler import Sampler

_FINDERS = (ina2xx.find, ina3221.find, pmic.find, rapl.find, battery.find)
"""Best first: someone who wired up a sensor wants it used."""

# Assumed, for a machine with no profile: the order of magnitude of one busy core.
_GENERIC_ARM_WATTS = 1.0
_GENERIC_PC_WATTS = 5.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Spent:
    energy_mj: float
    source: str
    """`measured:` and a meter's name, or `estimated:` and a board's."""

    @property
    def includes_idle(self) -> bool:
        """A meter sees idle power and other programs. The estimate is of this process's work."""
        return self.source.startswith("measured:")

    @property
    def basis(self) -> str:
        """For a person, to follow the figure."""
        return f"{self.source}, idle power {'included' if self.includes_idle else 'not included'}"


class Energy:
    """Call `take` after each frame. While a meter is silent, frames get the estimate."""

    def __init__(self, sampler: Sampler | None, board: Board | None) -> None:
        self._sampler = sampler
        if board:
            profile, self._core_watts = board.name, board.core_watts
        elif platform.machine().startswith(("arm", "aarch")):
            profile, self._core_watts = "generic-arm", _GENERIC_ARM_WATTS
        else:
            profile, self._core_watts = "generic-pc", _GENERIC_PC_WATTS
        self._estimated = f"estimated:{profile}"
        self._cpu_s = time.process_time()
        self._joules = sampler.joules() if sampler else None

    def take(self) -> Spent:
        """The energy since the previous call, or since opening. It never waits for a meter."""
        cpu_s, self._cpu_s = self._cpu_s, time.process_time()
        if self._sampler:
            joules, self._joules = self._joules, self._sampler.joules()
            name = self._sampler.meter.name
            if joules is not None and self._joules is not None:
                return Spent(1e3 * max(self._joules - joules, 0.0), f"measured:{name}")
            if joules is not None:
                _log.warning("Estimating energy, as %s stopped: %s", name, self._sampler.fault)
        return Spent(1e3 * (self._cpu_s - cpu_s) * self._core_watts, self._estimated)

    def close(self) -> None:
        if self._sampler:
            self._sampler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def find_meters(root: Path) -> list[Meter]:
    """The meters that seem to be present, best first."""
    return [meter for find in _FINDERS for meter in find(root)]


def open_energy(root: Path = Path("/")) -> Energy:
    """Start counting with the best meter that works. `root` holds `sys/` and `proc/`."""
    for meter in find_meters(root):
        sampler = Sampler(meter)
        if sampler.works():
            return Energy(sampler, detect_board(root))
        sampler.close()
    return Energy(None, detect_board(root))
