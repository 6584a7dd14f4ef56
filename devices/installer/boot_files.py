"""Models, zones and configurations that a user has copied onto the boot partition."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .layout import BOOT, CARRIED, CONFIG, MODEL, STATUS, ZONES, Device, InstallError
from .storage import checksum, write_file

# Notepad adds `.txt`, and Explorer hides it.
_ROLES = {Path(role).name + end: role for role in (CONFIG, ZONES) for end in ("", ".txt")}


@dataclass(frozen=True)
class BootFiles:
    """The files stay where the user put them. Each is taken once, so a later bundle outranks it."""

    device: Device

    def new(self) -> dict[str, Path]:
        """Those that have not been taken, by the name that each gets in a release."""
        taken = self._taken()
        found: dict[str, Path] = {}
        for path, role in self._present().items():
            if _identity(path) not in taken and found.setdefault(role, path) != path:
                raise InstallError(f"{found[role].name} and {path.name} are both new. Keep one")
        return found

    def mark_taken(self) -> None:
        write_file(self._record, "\n".join(map(_identity, self._present())).encode())

    def report(self, message: str) -> None:
        print(message, flush=True)
        with suppress(OSError):  # A full or read-only boot partition must not stop the service.
            text = f"{message}\n".replace("\n", "\r\n")
            write_file(self.device.root / BOOT / STATUS, text.encode("utf-8-sig", "replace"))

    @property
    def _record(self) -> Path:
        return self.device.home / "boot-files-taken"

    def _present(self) -> Mapping[Path, str]:
        """With several cameras, a file stands for the one that the configuration names alike."""
        paths = [each for each in sorted((self.device.root / BOOT).glob("[!.]*")) if each.is_file()]
        roles = {
            path: _ROLES.get(path.name.lower(), MODEL)
            for path in paths
            if path.suffix.lower() == ".nsvm" or path.name.lower() in _ROLES
        }
        configs = [path for path, role in roles.items() if role == CONFIG]
        new = (path for path in configs if _identity(path) not in self._taken())
        if not _has_cameras(next(new, self.device.current / CONFIG)):
            return roles
        named = (path for path in paths if path.suffix.lower() in (".nsvm", ".toml", ".reference"))
        return {path: f"{CARRIED}/{path.name}" for path in named} | dict.fromkeys(configs, CONFIG)

    def _taken(self) -> list[str]:
        return self._record.read_text("utf-8").split() if self._record.exists() else []


def _has_cameras(config: Path) -> bool:
    try:
        return "cameras" in tomllib.loads(config.read_text("utf-8-sig"))
    except ValueError:  # The self-test will name the fault.
        return False


def _identity(path: Path) -> str:
    """Not its time, which FAT stores with no zone."""
    return f"{checksum(path)}:{bytes(path).rpartition(b'/')[2].hex()}"
