"""The MBR of a Raspberry Pi OS image: a FAT boot partition, then an ext4 root."""

import struct
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError

SECTOR_BYTES = 512
_TABLE = 446
_ENTRY = struct.Struct("<4xB3xII")
_FAT_TYPES = (0x06, 0x0B, 0x0C, 0x0E)
_LINUX_TYPE = 0x83
_GPT_TYPE = 0xEE


@dataclass(frozen=True)
class Layout:
    boot_start_bytes: int
    root_start_bytes: int
    root_bytes: int

    @property
    def end_bytes(self) -> int:
        return self.root_start_bytes + self.root_bytes


def read_layout(sector: bytes, name: Path) -> Layout:
    wanted = "Raspberry Pi OS has an MBR with a FAT boot partition followed by an ext4 root"
    if sector[510:512] != b"\x55\xaa":
        raise EdgeNsvmError(
            f"{name}: not a disk image, as it has no partition table. "
            "Give Raspberry Pi OS's .img or .img.xz file"
        )
    boot, root, *others = _ENTRY.iter_unpack(sector[_TABLE:510])
    if boot[0] == _GPT_TYPE:
        raise EdgeNsvmError(f"{name}: another layout, with a GPT. {wanted}")
    in_order = 0 < boot[1] < boot[1] + boot[2] <= root[1] < root[1] + root[2]
    typical = boot[0] in _FAT_TYPES and root[0] == _LINUX_TYPE and in_order
    if not typical or any(kind for kind, _, _ in others):
        kinds = ", ".join(f"{kind:#04x}" for kind, _, _ in (boot, root, *others) if kind)
        raise EdgeNsvmError(
            f"{name}: another layout (partition types: {kinds or 'none'}). {wanted}"
        )
    return Layout(boot[1] * SECTOR_BYTES, root[1] * SECTOR_BYTES, root[2] * SECTOR_BYTES)


def set_root_size(image: Path, root_bytes: int) -> None:
    """The disk's identifier stays, as cmdline.txt and fstab name the partitions by it."""
    with image.open("r+b") as file:
        file.seek(_TABLE + _ENTRY.size + 5)
        file.write(b"\xfe\xff\xff")  # The last sector's CHS address: "see the sector count".
        file.seek(_TABLE + _ENTRY.size + 12)
        file.write(struct.pack("<I", root_bytes // SECTOR_BYTES))
