"""FlatBuffers from nested values, through the bindings generated from TFLite's schema."""

from typing import Any

import numpy as np

from edge_nsvm.common.extras import needs_extra

with needs_extra("tflite"):
    import flatbuffers
    import tflite as tflite

Op = tflite.BuiltinOperator

_ALIGNMENT = 16
"""TFLite reads a buffer's values where they lie, with vector instructions."""


class Table(dict[str, Any]):
    """A table of schema.fbs, by the bindings' names. A field is a number, a string, a NumPy
    vector, a table, or a list of tables."""

    def __init__(self, kind: str, **fields: Any) -> None:
        super().__init__(fields)
        self.kind = kind


def serialise(root: dict[Any, Any], identifier: bytes = b"TFL3") -> bytes:
    """No package has bindings for the metadata, whose tables are dicts by slot, of NumPy values."""
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    builder.Finish(_write(builder, root), identifier)
    return bytes(builder.Output())


def _write(builder: Any, value: Any) -> Any:
    """The offset of what was written, or a number itself."""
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
    if not isinstance(value, dict):
        return value
    # What a table points to must be written before the table is begun.
    fields = {key: _write(builder, field) for key, field in value.items()}
    if isinstance(value, Table):
        getattr(tflite, f"{value.kind}Start")(builder)
        for name, field in fields.items():
            getattr(tflite, f"{value.kind}Add{name}")(builder, field)
    else:
        builder.StartObject(max(fields, default=-1) + 1)
        for slot, field in fields.items():
            kind = field.dtype.name.title() if isinstance(field, np.generic) else "UOffsetTRelative"
            getattr(builder, f"Prepend{kind}Slot")(slot, np.asarray(field).item(), 0)
    return builder.EndObject()
