"""What the live benchmark and the soak share: `edge-nsvm run` seen from outside."""

import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError

_HANG_S = 60.0


@dataclass(frozen=True)
class Usage:
    resident_bytes: int
    anonymous_bytes: int
    """Resident or swapped. The kernel may drop file pages, which would hide a leak."""
    descriptors: int
    threads: int


class WatchedRun:
    def __init__(self, model_path: Path, arguments: Sequence[str]) -> None:
        self.frames = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._process = subprocess.Popen(
            [sys.executable, "-m", "edge_nsvm", "run", "-m", model_path, *arguments],
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        assert self._process.stdout
        self._lines = self._process.stdout

    def wait_for_frames(self, count: int) -> None:
        """Count printed lines until there are that many in all. A minute's silence is a hang."""
        while self.frames < count:
            if not select.select([self._lines], [], [], _HANG_S)[0]:
                raise EdgeNsvmError(f"run hung after {self.frames} frames:\n{self.log()[-999:]}")
            if not (text := os.read(self._lines.fileno(), 1 << 16)):
                raise EdgeNsvmError(f"run ended after {self.frames} frames:\n{self.log()[-999:]}")
            self.frames += text.count(b"\n")

    def usage(self) -> Usage:
        process = Path(f"/proc/{self._process.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        resident, anonymous, swapped = (
            int(status[name].split()[0]) << 10 for name in ("VmRSS", "RssAnon", "VmSwap")
        )
        descriptors, threads = (len(list((process / name).iterdir())) for name in ("fd", "task"))
        return Usage(resident, anonymous + swapped, descriptors, threads)

    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def stop(self) -> str:
        """Close its stdout, which ends it cleanly, and return its stderr."""
        self._lines.close()
        if status := self._process.wait(_HANG_S):
            raise EdgeNsvmError(f"run ended with status {status}:\n{self.log()[-999:]}")
        return self.log()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._lines.close()
        self._log.close()
