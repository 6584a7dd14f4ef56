"""An image booted in QEMU, with one Cortex-A53, 512 MB and no network, and its serial shell."""

import os
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.programs import find_program
from edge_nsvm.export.image.fat import Fat
from tests.support.disk import BOOT_START_BYTES
from tests.system.arm.stand_in import StandIn

_PATIENCE_S = 1800
# With fixed addresses, QEMU translates a library once, not once per process.
_KERNEL_OPTIONS = "console=ttyAMA0 quiet loglevel=3 systemd.show_status=0 norandmaps"


class Guest:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin.fileno(), process.stdout.fileno()
        self._log, self._unread = log, b""

    def read_until(self, marker: str) -> str:
        deadline_s = time.monotonic() + _PATIENCE_S
        while marker.encode() not in self._unread:
            ready = select.select([self._output], [], [], max(deadline_s - time.monotonic(), 0))[0]
            if not ready or not (chunk := os.read(self._output, 1 << 16)):
                raise EdgeNsvmError(f"the guest never printed '{marker}'. See {self._log}")
            with self._log.open("ab") as log:
                log.write(chunk)
            self._unread += chunk
        text, _, self._unread = self._unread.partition(marker.encode())
        return text.decode("utf-8", "replace").replace("\r", "").strip()

    def run(self, command: str) -> str:
        """What a shell command prints."""
        os.write(self._input, f"echo be''gin; ({command}) 2>&1 | cat; echo fini''shed\n".encode())
        self.read_until("begin")
        return self.read_until("finished")

    def wait_for(self, condition: str, unless: str = "false") -> None:
        """Until a shell command succeeds, for at most four minutes of the guest's time."""
        attempt = f"{condition} && echo met && exit; {unless} && exit; sleep 4"
        if not self.run(f"for i in $(seq 60); do {attempt}; done").endswith("met"):
            self.run("journalctl --namespace '*' --no-pager -n 120")
            raise EdgeNsvmError(f"in the guest, `{condition}` never held. See {self._log}")


@contextmanager
def powered(image: Path, system: StandIn, log: Path) -> Iterator[Guest]:
    """Boot with the image's own cmdline.txt. Leaving the block cuts the power."""
    options = Fat(image, BOOT_START_BYTES).read("cmdline.txt").decode().strip()
    command = [
        find_program("qemu-system-aarch64"),
        *("-M", "virt", "-cpu", "cortex-a53", "-smp", "1", "-m", "512", "-nic", "none"),
        # The guest's clock counts instructions, so its time-outs do not depend on the host's load.
        *("-icount", "shift=1", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", str(system.kernel), "-initrd", str(system.initrd)),
        *("-append", f"{options} {_KERNEL_OPTIONS}"),
        *("-drive", f"file={image.name},format=raw,if=none,id=card"),
        *("-device", "virtio-blk-device,drive=card"),
    ]
    with subprocess.Popen(
        command, cwd=image.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        try:
            yield Guest(process, log)
        finally:
            process.kill()
