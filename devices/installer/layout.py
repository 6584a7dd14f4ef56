"""Where things are: in a bundle, on the boot partition and on the device."""

from dataclasses import dataclass
from pathlib import Path

MODEL = "model.nsvm"
CONFIG = "edge-nsvm.toml"
MANIFEST = "bundle.json"
CHECKSUMS = "SHA256SUMS"
STATUS = "edge-nsvm-status.txt"
MQTT_CA = "system/mqtt-ca.pem"
ZONES = "system/zones.toml"
CARRIED = "data"
"""The files that the tables of several cameras name, as they lie beside the configuration."""
TOKEN = "edge-nsvm-token.txt"
DROP_IN = "release.conf"

HOME = "opt/edge-nsvm"
DATA = "var/lib/edge-nsvm"
TOKEN_VARIABLES = f"{HOME}/secret/web-token"
BOOT = "boot/firmware"
SERVICE = "edge-nsvm.service"
UNITS = (SERVICE, "edge-nsvm-setup.service")

UNIT_FILES = {f"etc/systemd/system/{unit}": f"system/{unit}" for unit in UNITS}
UNIT_LINKS = {f"etc/systemd/system/multi-user.target.wants/{unit}": f"../{unit}" for unit in UNITS}
SYSTEM_FILES = {
    **UNIT_FILES,
    "etc/systemd/journald@edge-nsvm.conf": "system/journald.conf",
    "etc/sysusers.d/edge-nsvm.conf": "system/sysusers.conf",
}
"""Each path on the device, and the file of the bundle that is copied there."""
SYSTEM_LINKS = {
    **UNIT_LINKS,
    f"etc/systemd/system/{SERVICE}.d/{DROP_IN}": f"/{HOME}/current/{DROP_IN}",
    "usr/local/bin/edge-nsvm": f"/{HOME}/current/system/launcher.sh",
}


class InstallError(Exception):
    """The message names the cause. What was installed before is still in place."""


@dataclass(frozen=True)
class Device:
    root: Path = Path("/")

    @property
    def home(self) -> Path:
        return self.root / HOME

    @property
    def current(self) -> Path:
        """A link to the release in use. Replacing it is the one step that makes an update."""
        return self.home / "current"

    @property
    def releases(self) -> Path:
        """Each is a model, a configuration, an installer, and a link to a runtime."""
        return self.home / "releases"

    @property
    def runtimes(self) -> Path:
        """Virtual environments, one per set of wheels."""
        return self.home / "runtimes"
