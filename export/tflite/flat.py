"""FlatBuffers from plain values."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from edge_nsvm.common.extras import needs_extra

Table: TypeAlias = Mapping[Any, Any]
"""Fields by slot: a NumPy scalar or vector, a string, a table, or a list of tables."""

_ALIGNMENT = 16
"""TFLite reads a buffer's values where they lie, with vector instructions."""


def serialise(root: Table, identifier: bytes) -> bytes:
    with needs_extra("tflite"):
        import flatbuffers

    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    builder.Finish(_write(builder, root), identifier)
    return bytes(builder.Output())


def _write(builder: Any, value: Any) -> Any:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        if value.dtype == np.uint8:
            builder.Prep(_ALIGNMENT, value.nbytes)
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [_write(builder, table) for table in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    # What a table points to must be written before the table is begun.
    fields = {
        slot: (field.dtype.name.capitalize(), field.item())
        if isinstance(field, np.generic)
        else ("UOffsetTRelative", _write(builder, field))
        for slot, field in value.items()
    }
    builder.StartObject(max(fields, default=-1) + 1)
    for slot, (kind, field) in fields.items():
        getattr(builder, f"Prepend{kind}Slot")(slot, field, 0)
    return builder.EndObject()
