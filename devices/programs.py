"""Other people's programs: finding them, naming what to install, and running them."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError

_DEBIAN_PACKAGES = {
    "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
    "arm-linux-gnueabihf-gcc": "gcc-arm-linux-gnueabihf",
    "arm-none-eabi-gcc": "gcc-arm-none-eabi picolibc-arm-none-eabi",
    "cpio": "cpio",
    "debugfs": "e2fsprogs",
    "e2fsck": "e2fsprogs",
    "mcopy": "mtools",
    "mdir": "mtools",
    "mformat": "mtools",
    "mke2fs": "e2fsprogs",
    "mosquitto": "mosquitto",
    "qemu-aarch64": "qemu-user",
    "qemu-arm": "qemu-user",
    "qemu-system-aarch64": "qemu-system-arm",
    "qemu-system-arm": "qemu-system-arm",
    "resize2fs": "e2fsprogs",
    "sfdisk": "fdisk",
}
_SHOWN_LINES = 15


def find_program(name: str) -> str:
    # Debian leaves sbin off an ordinary user's PATH, though these tools work on files without root.
    if found := shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"):
        return found
    package = _DEBIAN_PACKAGES.get(name)
    remedy = f". On Debian or Ubuntu: sudo apt install {package}" if package else ""
    raise EdgeNsvmError(f"this needs the program {name}, which is not installed{remedy}")


def run_program(
    program: str | Path,
    *arguments: str | Path,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    success: tuple[int, ...] = (0,),
) -> bytes:
    """Its standard output. A failure becomes an error with the end of what it printed."""
    done = subprocess.run(
        [find_program(str(program)), *arguments],
        cwd=folder,
        env={**os.environ, **(variables or {})},
        input=stdin,
        capture_output=True,
    )
    if done.returncode not in success:
        lines = (done.stdout + done.stderr).decode("utf-8", "replace").strip().splitlines()
        summary = f"{Path(program).name} failed with status {done.returncode}:"
        raise EdgeNsvmError("\n  ".join([summary, *lines[-_SHOWN_LINES:]]))
    return done.stdout
