"""A line per frame, or per zone of each frame, on stdout: for people or as JSON."""

import json
import os
import select
import sys
from collections.abc import Mapping, Sequence

from edge_nsvm.outputs.record import FrameOutput, Record
from edge_nsvm.pictures.frames import Image

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class Console(FrameOutput):
    """If it `needs_reader`, it raises `BrokenPipeError` once nothing reads stdout any more."""

    def __init__(
        self, *, as_json: bool = False, changes_only: bool = False, needs_reader: bool = True
    ) -> None:
        self._format = _json_line if as_json else _text_line
        self._changes_only, self._needs_reader = changes_only, needs_reader
        self._hang_up = select.poll()
        if changes_only and needs_reader:
            self._hang_up.register(1, select.POLLERR)

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        if self._changes_only:
            records = [record for record in records if record.changed]
        if not records:
            # The next line may be days away, too late to learn from it that the reader has gone.
            if self._hang_up.poll(0):
                raise BrokenPipeError
            return
        try:
            print("\n".join(map(self._format, records)), flush=True)
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if self._needs_reader:
                raise


def _json_line(record: Record) -> str:
    return _encode(record.as_json())


def _text_line(record: Record) -> str:
    parts = [f"{record.source} #{record.frame}"]
    if record.zone:
        parts.append(f"{record.zone.name}:")
    if result := record.result:
        # Programs may bring classifiers of their own, which know no thresholds.
        least = getattr(record.classifier, "thresholds", {}).get(result.nearest, 0)
        if result.label is None and result.confidence < least:
            parts.append(f"? (unknown; {result.nearest} is under its threshold of {least:g})")
        elif result.label is None:
            parts.append(f"? (unknown; nearest is {result.nearest})")
        else:
            parts.append(_counted(result.counts) or f"{result.label}  {result.confidence:.0%}")
        if result.anomaly is not None:
            parts.append(f"anomaly {result.anomaly:.2f}")
    kind = record.energy_source.partition(":")[0]
    parts += [f"{record.time_ms['total']:.2f} ms", f"{record.energy_mj:.1f} mJ {kind}"]
    if record.gated:
        parts.append("unchanged")
    if record.changed and record.frame and (state := record.state):
        parts.append(f"state is now {_counted(state.counts) or state.label or '?'}")
    return "  ".join(parts)


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join([f"{count} {label}" for label, count in counts.items()])
