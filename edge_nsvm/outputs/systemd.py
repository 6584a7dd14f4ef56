"""Telling systemd that frames are coming, as sd_notify(3) does."""

import math
import os
import socket
import time
from collections.abc import Sequence

from edge_nsvm.outputs.record import FrameOutput, Record, zone_totals
from edge_nsvm.outputs.trouble import Trouble
from edge_nsvm.pictures.frames import Image


class Systemd(FrameOutput):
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
    if records[0].zone is None:
        state = records[0].state
        return f"State: {(state and state.label) or '?'}"
    totals, unknown = zone_totals(records)
    counts = [*totals.items(), ("?", unknown)]
    return "Zones: " + ", ".join(f"{count} {label}" for label, count in counts if count)
