"""A line per frame, or per zone of each frame, on stdout: for people or as JSON."""

import json
import os
import select
import sys
import threading
from collections.abc import Sequence

from edge_nsvm.common.fields import Fields, Kind, as_words
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.names import CAMERA
from edge_nsvm.pictures.frames import Image

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_turn = threading.Lock()
"""Each camera has a console, and all print to one stream."""


class Console(Output):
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
            records = [record for record in records if record.news]
        if not records:
            # The next line may be days away, too late to learn from it that the reader has gone.
            if self._hang_up.poll(0):
                raise BrokenPipeError
            return
        try:
            with _turn:
                print("\n".join(map(self._format, records)), flush=True)
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if self._needs_reader:
                raise


def _json_line(record: Record) -> str:
    return _encode(record.as_json())


def _text_line(record: Record) -> str:
    parts, own = [f"{record.shared.get(CAMERA, record.source)} #{record.frame}"], record.own()
    if record.subject:
        parts.append(f"{record.subject[1]}:")
    if record.is_reading:
        return "  ".join([*parts, *as_words(own)])
    parts += [*_verdict(record, own), *as_words(own), *as_words(record.shared)]
    kind = record.energy_source.partition(":")[0]
    parts += [f"{record.time_ms['total']:.2f} ms", f"{record.energy_mj:.1f} mJ {kind}"]
    if record.gated:
        parts.append("unchanged")
    if record.changed and record.frame and (state := record.state):
        now = state.label and (", ".join(as_words(_counts(record.held))) or state.label)
        parts.append(f"state is now {now or '?'}")
    return "  ".join(parts)


def _verdict(record: Record, own: Fields) -> list[str]:
    if not (record.classifier and (result := record.result)):
        return []
    if result.label is not None:
        return [] if own and _counts(own) else [f"{result.label}  {result.confidence:.0%}"]
    if record.withheld:
        return ["? (unknown; out of view)"]
    if result.confidence < (least := record.classifier.thresholds.get(result.nearest, 0)):
        return [f"? (unknown; {result.nearest} is under its threshold of {least:g})"]
    return [f"? (unknown; nearest is {result.nearest})"]


def _counts(fields: Fields) -> Fields:
    """Counts by class, which say more than a label does."""
    return {
        field: value
        for field, value in fields.items()
        if field.kind is Kind.COUNT and isinstance(value, dict)
    }
