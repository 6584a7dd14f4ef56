"""Whether a base image holds a system that a bundle runs on, and which."""

import re
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.installer.layout import BOOT, HOME
from edge_nsvm.devices.releases import RELEASES, Release
from edge_nsvm.export.image.ext4 import Ext4
from edge_nsvm.export.image.fat import Fat

_AARCH64 = 183
_OTHER_MACHINES = {3: "32-bit x86", 40: "32-bit ARM", 62: "x86-64"}
_REMEDY = "Use the 64-bit Raspberry Pi OS, Bookworm or Trixie"


def identify_base(base: Path, boot: Fat, root: Ext4) -> Release:
    try:
        return _identify(boot, root)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{base}: {error}") from None


def _identify(boot: Fat, root: Ext4) -> Release:
    if not root.is_ext4():
        raise EdgeNsvmError(f"another layout: its second partition is not ext4. {_REMEDY}")
    root.repair()
    init = root.read("lib/systemd/systemd")
    if not init.startswith(b"\x7fELF"):
        raise EdgeNsvmError(f"it has no systemd. {_REMEDY}")
    if (machine := int.from_bytes(init[18:20], "little")) != _AARCH64:
        found = _OTHER_MACHINES.get(machine, f"ELF machine {machine}")
        raise EdgeNsvmError(f"the wrong architecture: it is for {found}. {_REMEDY}")
    stated = re.search(rb'^VERSION_CODENAME="?(\w+)', root.read("usr/lib/os-release"), re.MULTILINE)
    name = stated[1].decode() if stated else "unknown"
    if name not in RELEASES:
        raise EdgeNsvmError(f"its release is {name}. {_REMEDY}")
    release = RELEASES[name]
    if not root.describe(f"usr/bin/python{release.python}"):
        raise EdgeNsvmError(f"it has no Python {release.python}. {_REMEDY}")
    if not boot.has("cmdline.txt") or f"/{BOOT}".encode() not in root.read("etc/fstab"):
        raise EdgeNsvmError(f"another layout: it has no /{BOOT}/cmdline.txt. {_REMEDY}")
    if root.describe(HOME):
        raise EdgeNsvmError("it holds edge-nsvm already. Start from the image as downloaded")
    return release
