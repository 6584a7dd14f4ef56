"""A line per frame on stdout, for people or as JSON."""

import json
import os
import select
import sys

from edge_nsvm.outputs.record import Output, Record
from edge_nsvm.pictures.frames import Image


class Console(Output):
    """Raises `BrokenPipeError` once nothing reads stdout any more."""

    def __init__(self, *, as_json: bool = False, changes_only: bool = False) -> None:
        self._format = _json_line if as_json else _text_line
        self._changes_only = changes_only
        self._hang_up = select.poll()
        if changes_only:
            self._hang_up.register(1, select.POLLERR)

    def write(self, image: Image, record: Record) -> None:
        if self._changes_only and not record.changed:
            # The next line may be days away, too late to learn from it that the reader has gone.
            if self._hang_up.poll(0):
                raise BrokenPipeError
            return
        try:
            print(self._format(record), flush=True)
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def _json_line(record: Record) -> str:
    return json.dumps(record.as_json(), ensure_ascii=False)


def _text_line(record: Record) -> str:
    parts = [f"{record.source} #{record.frame}"]
    if result := record.result:
        known = f"{result.label}  {result.confidence:.0%}"
        parts.append(f"? (unknown; nearest is {result.nearest})" if result.unknown else known)
    kind = record.energy_source.partition(":")[0]
    parts += [f"{record.time_ms['total']:.2f} ms", f"{record.energy_mj:.1f} mJ {kind}"]
    if record.gated:
        parts.append("unchanged")
    if record.changed and record.frame and record.state:
        parts.append(f"state is now {record.state.label or '?'}")
    return "  ".join(parts)
