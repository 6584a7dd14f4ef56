"""A bootable stand-in for Raspberry Pi OS Lite: Debian arm64, with a virtual camera.

Like the real one, it has no network, mounts /boot/firmware by PARTUUID, and never finishes
starting, as it waits for a user name. Unlike it, it has a root shell on the serial port.
"""

import lzma
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.memory import MIB
from edge_nsvm.devices.emulation import create_environment
from edge_nsvm.devices.programs import run_program
from edge_nsvm.devices.releases import Release
from edge_nsvm.devices.sysroot import Sysroot, build_sysroot
from tests.support.disk import write_disk, write_tree

_SYSTEM = (
    *("base-files", "base-passwd", "coreutils", "dash", "dosfstools", "e2fsprogs", "grep"),
    *("libstdc++6", "mount", "python3", "sed", "systemd", "systemd-sysv", "udev", "util-linux"),
)
_MODULES = ("virtio_mmio", "virtio_blk", "crc32c_generic", "ext4", "vfat", "nls_cp437", "nls_ascii")
_CAMERA = "vivid"
_UNITS = {
    "userconfig.service": "[Service]\nType=oneshot\nExecStart=/bin/sleep infinity\n",
    "serial-shell.service": (
        "[Service]\nStandardInput=tty\nTTYPath=/dev/ttyAMA0\nEnvironment=PS1= PS2=\n"
        "ExecStart=/bin/sh -c 'stty -echo; echo shell-ready; exec sh'\n"
    ),
}


@dataclass(frozen=True)
class StandIn:
    image: Path
    kernel: Path
    initrd: Path


def build_stand_in(release: Release, folder: Path) -> StandIn:
    """Its root partition is nearly full, so an export has to grow it."""
    system, tree = build_sysroot(release, packages=_SYSTEM), folder / "tree"
    shutil.copytree(system.path, tree, symlinks=True)
    _configure(tree, release)
    _compile_library(system, tree, folder)
    used_bytes = sum(path.lstat().st_blocks * 512 for path in tree.rglob("*"))
    write_disk(folder / "base.img", tree, used_bytes * 9 // 8 // MIB + 32)
    shutil.rmtree(tree)

    boot = build_sysroot(release, packages=("linux-image-arm64", "busybox-static")).path
    _write_initrd(boot, folder / "initrd")
    return StandIn(folder / "base.img", next(boot.glob("boot/vmlinuz-*")), folder / "initrd.cpio")


def _configure(tree: Path, release: Release) -> None:
    """What the packages' scripts and pi-gen would have done."""
    masters = tree / "usr/share/base-passwd"
    files: dict[str, str | bytes] = {
        "etc/passwd": (masters / "passwd.master").read_bytes(),
        "etc/group": (masters / "group.master").read_bytes(),
        "etc/hostname": "raspberrypi\n",
        # On Trixie this makes systemd treat the boot as a first one, and apply its presets.
        "etc/machine-id": "" if release.name == "bookworm" else "uninitialized\n",
    }
    write_tree(tree, files | {f"etc/systemd/system/{name}": text for name, text in _UNITS.items()})
    units = tree / "etc/systemd/system"
    (units / "multi-user.target.wants").mkdir(exist_ok=True)
    for name in _UNITS:
        (units / "multi-user.target.wants" / name).symlink_to(f"../{name}")
    for name in ("getty@.service", "serial-getty@.service", "systemd-firstboot.service"):
        (units / name).symlink_to("/dev/null")


def _compile_library(system: Sysroot, tree: Path, folder: Path) -> None:
    """Without bytecode, as packages come, every start would be slow and take more memory."""
    python = Path(sys.executable)
    if f"{sys.version_info.major}.{sys.version_info.minor}" != system.release.python:
        python = create_environment(folder / "compiler", system, "cortex-a53")
    library = tree / f"usr/lib/python{system.release.python}"
    run_program(python, "-m", "compileall", "-q", "-x", "/(test|pydoc_data)/", library)


def _write_initrd(boot: Path, tree: Path) -> None:
    available = {
        path.name.partition(".")[0].replace("-", "_"): path
        for path in boot.glob("usr/lib/modules/**/*.ko*")
    }
    modules: dict[str, bytes] = {}

    def add(name: str) -> None:
        """After those that it depends on. One that is not a file is built into the kernel."""
        if name in available and name not in modules:
            stored = available[name].read_bytes()
            code = lzma.decompress(stored) if available[name].suffix == ".xz" else stored
            for dependency in re.findall(rb"\0depends=([^\0]*)", code)[0].decode().split(","):
                add(dependency.replace("-", "_"))
            modules[name] = code

    for name in (*_MODULES, _CAMERA):
        add(name)
    script = [
        "#!/busybox sh",
        "/busybox mkdir -p /dev /root",
        "/busybox mount -t devtmpfs none /dev",
        # Only a webcam, without vivid's tuners and outputs.
        *(f"/busybox insmod /{n}.ko {'node_types=1' if n == _CAMERA else ''}" for n in modules),
        "/busybox mount -t ext4 /dev/vda2 /root",
        "exec /busybox switch_root /root /sbin/init",
    ]
    files = {f"{name}.ko": code for name, code in modules.items()}
    files |= {"init": "\n".join(script).encode(), "busybox": (boot / "bin/busybox").read_bytes()}
    write_tree(tree, files)
    for program in ("init", "busybox"):
        (tree / program).chmod(0o755)
    archive = run_program("cpio", "-o", "-H", "newc", folder=tree, stdin="\n".join(files).encode())
    tree.with_suffix(".cpio").write_bytes(archive)
