"""Telling systemd that frames are coming, as sd_notify(3) does."""

import math
import os
import socket
import time
from collections.abc import Sequence

from edge_nsvm.common.fields import as_words, singles
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.names import CAMERA
from edge_nsvm.outputs.record import zone_totals
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image


class Systemd(Output):
    """Only frames feed the watchdog, so a driver that has hung for good gets a restart."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._interval_s = min(1.0, int(os.environ.get("WATCHDOG_USEC") or 4e6) / 4e6)
        self._sent_s = -math.inf
        self._trouble = Trouble("systemd's notification socket")

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        now_s = time.monotonic()
        if now_s - self._sent_s >= self._interval_s:
            self._sent_s = now_s
            self._send(_status(records), "READY=1", "WATCHDOG=1")

    def outage(self, reason: str) -> None:
        self._send(reason)

    def close(self) -> None:
        self._send("Stopping", "STOPPING=1")
        self._socket.close()

    def _send(self, status: str, *assignments: str) -> None:
        message = "\n".join([*assignments, f"STATUS={' '.join(status.split())}"])
        try:
            self._socket.sendto(message.encode(errors="replace"), self._address)
            self._trouble.clear()
        except OSError as error:
            self._trouble.report(error)


def _status(records: Sequence[Record]) -> str:
    first = records[0]
    parts = [first.shared[CAMERA]] if CAMERA in first.shared else []
    if first.zone is None:
        parts.append(f"State: {(first.state and first.state.label) or '?'}")
        parts += as_words(first.own())
    elif totals := singles(zone_totals(records)):
        counts = (f"{each.value} {(*each.path, '?')[0]}" for each in totals if each.value)
        parts.append(f"Zones: {', '.join(counts)}")
    parts += as_words(first.shared)
    for record in records:
        if record.is_reading and record.subject:
            parts.append(f"{record.subject[1]}: {', '.join(as_words(record.added))}")
    return "; ".join(parts)
