"""An ext4 file system in a file, read and changed through e2fsprogs."""

import os
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.programs import run_program
from edge_nsvm.export.bundle.contents import file_mode

_SUPERBLOCK = 1024


@dataclass(frozen=True)
class Ext4:
    """Tools run in the file's folder and get its name alone: they read `?` in a path as options."""

    path: Path
    offset_bytes: int = 0

    def is_ext4(self) -> bool:
        return self._superblock()[56:58] == b"\x53\xef"

    def free_bytes(self) -> int:
        """What an ordinary user could still write."""
        reserved, free, _, _, log_block = struct.unpack_from("<5I", self._superblock(), 8)
        return int(free - reserved) * (1024 << int(log_block))

    def read(self, name: str) -> bytes:
        """Nothing, if there is no such file."""
        return self._run("debugfs", "-R", f"cat /{name}")

    def describe(self, name: str) -> str:
        """The inode's type, mode, owner and any link target. Nothing, if there is none."""
        return self._run("debugfs", "-R", f"stat /{name}").decode("utf-8", "replace")

    def check(self) -> None:
        self._run("e2fsck", "-f", "-n")

    def repair(self) -> None:
        """Replay the journal and mend what is safe to mend, as a boot would."""
        try:
            self._run("e2fsck", "-f", "-p", success=(0, 1))
        except EdgeNsvmError as error:
            if "unsupported feature" not in str(error):
                raise
            raise EdgeNsvmError(
                "its file system is newer than this machine's e2fsprogs. Trixie's needs version "
                "1.47, which Debian 12 and Ubuntu 24.04 have"
            ) from error

    def grow(self, size_bytes: int) -> None:
        os.truncate(self.path, size_bytes)
        self._run("resize2fs")

    def add(self, tree: Path, links: Mapping[str, str]) -> None:
        """Add the files under `tree`, a folder beside this file, and `links`, all owned by root."""
        commands = [f"lcd {tree.name}"]
        files = []
        for path in sorted(tree.rglob("*")):
            name = str(path.relative_to(tree))
            if path.is_file():
                files.append(name)
                commands += [f'write "{name}" "/{name}"']
                commands += [f'set_inode_field "/{name}" mode {0o100000 | file_mode(path)}']
            elif not self.describe(name):
                commands += [f'mkdir "/{name}"']
        commands += [f'symlink "/{name}" "{target}"' for name, target in links.items()]
        self._run("debugfs", "-w", "-f", "-", stdin="\n".join([*commands, ""]).encode())

        # debugfs exits with 0 whatever went wrong.
        wrong = [name for name in files if self.read(name) != (tree / name).read_bytes()]
        wrong += [name for name in links if "Type: symlink" not in self.describe(name)]
        if wrong:
            raise EdgeNsvmError(f"/{wrong[0]} could not be written to the image. Is the disk full?")
        self.check()

    def _superblock(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset_bytes + _SUPERBLOCK)
            return file.read(1024)

    def _run(
        self, tool: str, *options: str, stdin: bytes = b"", success: tuple[int, ...] = (0,)
    ) -> bytes:
        name = self.path.name + (f"?offset={self.offset_bytes}" if self.offset_bytes else "")
        return run_program(
            tool,
            *options,
            name,
            variables={"LC_MESSAGES": "C", "LANGUAGE": "C"},
            folder=self.path.parent,
            stdin=stdin,
            success=success,
        )
