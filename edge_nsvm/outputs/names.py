"""The fields that the loop itself gives a record, and those of a result."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from edge_nsvm.common.fields import Field, Kind
from edge_nsvm.models.result import Detection, Result

SOURCE = Field("source", Kind.TEXT)
CAMERA = Field("camera", Kind.TEXT)
FRAME = Field("frame", Kind.COUNT)
TIME = Field("time", Kind.TEXT)
ZONE = Field("zone", Kind.TEXT)
TIME_MS = Field("time_ms", Kind.PARTS, "ms")
ENERGY = Field("energy_mj", Kind.MEASURE, "mJ")
ENERGY_SOURCE = Field("energy_source", Kind.TEXT)
GATED = Field("gated", Kind.FLAG)

LABEL = Field("label", Kind.TEXT)
UNKNOWN = Field("unknown", Kind.FLAG)
NEAREST = Field("nearest", Kind.TEXT)
CONFIDENCE = Field("confidence", Kind.MEASURE)
SCORES = Field("scores", Kind.DETAIL)
OBJECTS = Field("objects", Kind.DETAIL)
COUNTS = Field("counts", Kind.COUNT, title="{}", short="count")
ANOMALY = Field("anomaly", Kind.MEASURE, title="Anomaly score")

STATE = Field("state", Kind.TEXT)
STATE_COUNTS = Field("state_counts", Kind.COUNT, short="state_count")
CHANGED = Field("changed", Kind.FLAG)
SINCE = Field("since", Kind.TEXT)
TOTALS = Field("totals", Kind.COUNT, title="Zones {}", short="total")
TOTAL_UNKNOWN = Field("total_unknown", Kind.COUNT, title="Unknown zones")


@lru_cache(64)
def state_among(classes: tuple[str, ...]) -> Field:
    """`STATE`, as the main value of a zone that has these classes."""
    return Field(STATE.name, Kind.CHOICE, title="", options=classes)


def findings(result: Result) -> dict[Field, Any]:
    """What a head found, beyond the label."""
    found: dict[Field, Any] = {}
    if result.counts:
        found = {OBJECTS: list(map(_object_json, result.objects)), COUNTS: dict(result.counts)}
    if result.anomaly is not None:
        found[ANOMALY] = result.anomaly
    found.update(result.fields)
    return found


def _object_json(found: Detection) -> dict[str, Any]:
    x, y, confidence = (round(value, 4) for value in (found.x, found.y, found.confidence))
    line = {"label": found.label, "x": x, "y": y, "confidence": confidence}
    return line if found.id is None else line | {"id": found.id}


@lru_cache(1)  # A frame's zones share their time.
def timestamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().isoformat(timespec="milliseconds")
