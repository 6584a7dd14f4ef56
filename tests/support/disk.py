"""A disk image with the partitions that pi-gen gives Raspberry Pi OS, made from a folder."""

import os
from collections.abc import Mapping
from pathlib import Path

from edge_nsvm.common.memory import MIB
from edge_nsvm.devices.programs import run_program
from edge_nsvm.export.image.fat import Fat
from edge_nsvm.export.image.partitions import SECTOR_BYTES

BOOT_START_BYTES = 8 * MIB
_DISK_ID = "5ca1ab1e"
_CMDLINE = (
    f"console=serial0,115200 console=tty1 root=PARTUUID={_DISK_ID}-02 rootfstype=ext4 "
    "fsck.repair=yes rootwait\n"
)
_FSTAB = (
    f"PARTUUID={_DISK_ID}-01 /boot/firmware vfat defaults 0 2\n"
    f"PARTUUID={_DISK_ID}-02 / ext4 defaults,noatime 0 1\n"
)


def write_tree(tree: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_disk(image: Path, tree: Path, root_mib: int, boot_mib: int = 512) -> None:
    """`tree` becomes the root partition, with an fstab added."""
    write_tree(tree, {"etc/fstab": _FSTAB})
    (tree / "boot/firmware").mkdir(parents=True, exist_ok=True)
    root_start_bytes = BOOT_START_BYTES + boot_mib * MIB
    boot_sectors = boot_mib * MIB // SECTOR_BYTES
    image.write_bytes(b"")
    os.truncate(image, root_start_bytes + root_mib * MIB)
    table = (
        f"label: dos\nlabel-id: 0x{_DISK_ID}\n"
        f"{BOOT_START_BYTES // SECTOR_BYTES},{boot_sectors},c\n"
        f"{root_start_bytes // SECTOR_BYTES},,83\n"
    )
    run_program("sfdisk", "--quiet", "--no-tell-kernel", image, stdin=table.encode())
    fat32 = ("-F", "-c", "1", "-T", str(boot_sectors), "-v", "BOOTFS")
    run_program("mformat", "-i", f"{image}@@{BOOT_START_BYTES}", *fat32, "::")
    Fat(image, BOOT_START_BYTES).write("cmdline.txt", _CMDLINE.encode())
    ext4 = ("-t", "ext4", "-T", "default", "-L", "rootfs", "-O", "^64bit,^huge_file")
    offset = f"offset={root_start_bytes}"
    run_program("mke2fs", "-qF", *ext4, "-E", offset, "-d", tree, image, f"{root_mib}M")
