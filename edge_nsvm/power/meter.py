"""What every power meter offers, and the sysfs reading that most share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol


class Meter(Protocol):
    @property
    def name(self) -> str:
        """Follows `measured:` in a result."""

    @property
    def covers(self) -> str:
        """What its reading includes, for a person."""

    def watts(self) -> float:
        """The power now. May hang, or raise `OSError` or `ValueError`."""


def read_number(path: Path) -> int:
    return int(path.read_bytes())


def read_word(path: Path) -> str:
    """An attribute's text, or nothing where the driver does not offer it."""
    try:
        return path.read_text("utf-8", "replace").strip()
    except OSError:
        return ""


def hwmon_chips(root: Path) -> Iterator[tuple[str, Path]]:
    """Each chip's name and folder. Only the name is the same after a reboot."""
    for folder in sorted((root / "sys/class/hwmon").glob("hwmon*")):
        yield read_word(folder / "name"), folder


def shunt_note(path: Path) -> str:
    """Readings scale with the shunt that the driver assumes, which is often not the one fitted."""
    micro_ohms = read_word(path)
    if not micro_ohms.isdigit():
        return ""
    doubt = " (the driver's default at each boot; R100 is 0.1)" if micro_ohms == "10000" else ""
    return f", taking the shunt as {int(micro_ohms) / 1e6:g} Ω{doubt}"
