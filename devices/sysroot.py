"""Debian's ARM packages unpacked into a folder, to compile against and to run under QEMU.

This needs no root, mount or chroot: apt only downloads, and no package's scripts run.
"""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.cache import cached
from edge_nsvm.devices.programs import find_program, run_program
from edge_nsvm.devices.releases import Release

PYTHON_PACKAGES = ("python3", "libpython3-dev", "libc6-dev", "libstdc++6")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_DEBIAN_SUITES = ("bullseye", "bookworm", "trixie", "forky", "sid", "stable", "testing", "unstable")


@dataclass(frozen=True)
class Architecture:
    name: str
    triplet: str
    qemu: str


ARM64 = Architecture("arm64", "aarch64-linux-gnu", "qemu-aarch64")
ARMHF = Architecture("armhf", "arm-linux-gnueabihf", "qemu-arm")


@dataclass(frozen=True)
class Sysroot:
    """`path` is shared through the cache: copy it before changing it."""

    path: Path
    release: Release
    architecture: Architecture

    @property
    def python(self) -> Path:
        return self.path / f"usr/bin/python{self.release.python}"

    def compiler(self) -> list[str]:
        """A C compiler that takes this system's Python and libc over its own, maybe newer, one."""
        triplet = self.architecture.triplet
        headers, libraries = self.path / "usr/include", self.path / "usr/lib" / triplet
        return [
            find_program(f"{triplet}-gcc"),
            f"--sysroot={self.path}",
            f"-I{headers}/python{self.release.python}",
            f"-isystem{headers / triplet}",
            f"-isystem{headers}",
            f"-B{libraries}",
            f"-L{libraries}",
        ]


def build_sysroot(
    release: Release, architecture: Architecture = ARM64, packages: Iterable[str] = PYTHON_PACKAGES
) -> Sysroot:
    """`packages` and all that they depend on, from the cache if they are there."""
    names = sorted(packages)
    unpack = partial(_unpack, release, architecture, names)
    return Sysroot(
        cached(f"sysroot-{release.name}-{architecture.name}", names, unpack), release, architecture
    )


def _unpack(release: Release, architecture: Architecture, packages: list[str], root: Path) -> None:
    for merged in ("bin", "sbin", "lib"):
        (root / "usr" / merged).mkdir(parents=True)
        (root / merged).symlink_to(f"usr/{merged}")
    with tempfile.TemporaryDirectory(dir=root.parent) as state:
        for package in _download(release, architecture, packages, Path(state)):
            # `dpkg-deb --extract` would replace the links above with folders.
            files = run_program("dpkg-deb", "--fsys-tarfile", package)
            options = ("--keep-directory-symlink", "--no-same-owner", "--exclude=./usr/share/doc")
            run_program("tar", "-x", *options, folder=root, stdin=files)
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute() and not target.is_relative_to("/dev"):
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def _download(
    release: Release, architecture: Architecture, packages: list[str], state: Path
) -> list[Path]:
    for folder in ("lists/partial", "archives/partial", "empty"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    source = f"deb [signed-by={_KEYRING}] {_mirror()} {release.name} main\n"
    (state / "sources.list").write_text(source, "utf-8")
    settings = {
        "APT::Architecture": architecture.name,
        "APT::Architectures": architecture.name,
        "APT::Install-Recommends": "false",
        "Acquire::Languages": "none",
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "empty",
        "Dir::Etc::PreferencesParts": state / "empty",
    }
    # The machine's settings, such as a proxy, still apply. The hooks for its own lists don't.
    lines = [f'{key} "{value}";' for key, value in settings.items()]
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    lines += [f"#clear APT::Update::{hook};" for hook in hooks]
    (state / "apt.conf").write_text("\n".join(lines) + "\n", "utf-8")
    apt = partial(run_program, "apt-get", "--config-file", state / "apt.conf", "--quiet", "--yes")
    apt("update", "--error-on=any")
    apt("install", "--download-only", *packages)
    return sorted((state / "archives").glob("*.deb"))


def _mirror() -> str:
    """The Debian mirror that this machine's apt uses."""
    fields = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    listed = run_program("apt-get", "indextargets", "--no-release-info", "--format", fields)
    rows = [line.split() for line in listed.decode().splitlines()]
    mirrors = [
        row[2]
        for row in rows
        if row[0] in _DEBIAN_SUITES and row[1] == "main" and row[2].endswith("/debian/")
    ]
    # Other publishers imitate Debian's layout, but seldom have its `-updates` suites.
    mirrors.sort(key=lambda uri: not any(r[0].endswith("-updates") and uri in r for r in rows))
    mirror = os.environ.get("EDGE_NSVM_DEBIAN_MIRROR") or next(iter(mirrors), None)
    if not (mirror and _KEYRING.exists()):
        raise EdgeNsvmError(
            "cross-building needs Debian's ARM packages. Where apt does not use Debian, as on "
            "Ubuntu, run `sudo apt install debian-archive-keyring` and set EDGE_NSVM_DEBIAN_MIRROR "
            "to the address of a Debian mirror"
        )
    return mirror
