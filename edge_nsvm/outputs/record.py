"""What the loop says of each frame, and the outputs that it says it to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol

from edge_nsvm.models.result import Detection, Result
from edge_nsvm.pictures.frames import Image
from edge_nsvm.zones import Zone

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


@dataclass(frozen=True)
class State:
    """The label, and any counts of objects, once debounced."""

    label: str | None
    """None where the scene is unlike anything taught."""
    nearest: str
    confidence: float
    """With `nearest`, from the newest frame that had this label when the state began."""
    source: str
    since_s: float
    """Unix time."""
    zone: str | None = None
    """The zone's name."""
    counts: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Empty, unless the model locates objects."""
    anomaly: float | None = None
    """An anomaly model's score when the state began."""

    def shows(self, label: str) -> bool:
        """Whether the state is this class, or counts an object of it."""
        return label == self.label or bool(self.counts.get(label))

    def as_json(self) -> dict[str, Any]:
        line: dict[str, Any] = {} if self.zone is None else {"zone": self.zone}
        line |= {
            "state": self.label,
            "unknown": self.label is None,
            "nearest": self.nearest,
            "confidence": round(self.confidence, 4),
            "source": self.source,
            "since": timestamp(self.since_s),
        }
        if self.counts:
            line["counts"] = dict(self.counts)
        if self.anomaly is not None:
            line["anomaly"] = round(self.anomaly, 4)
        return line


@dataclass(frozen=True)
class Record:
    """One frame, or with zones one zone of one frame."""

    source: str
    frame: int
    time_s: float
    """Unix time."""
    result: Result | None
    """None while the loop has no classifier. A gated frame repeats the last result."""
    gated: bool
    """The frame looked like the last one classified, and was not classified itself."""
    state: State | None
    """None exactly when `result` is."""
    changed: bool
    """This frame began `state`."""
    time_ms: Mapping[str, float]
    """What it took: `total`, and one key per stage that ran, `gate` among them."""
    energy_mj: float
    """Since the previous frame. A frame's zones share that in proportion to their time."""
    energy_source: str
    classifier: "Classifier | None" = field(default=None, repr=False, compare=False)
    """The one that gave `result`. Use it only inside `Output.write`, as for `explain`."""
    zone: Zone | None = None

    def as_json(self) -> dict[str, Any]:
        """A line of `run --json`. Without a classifier, only the keys that need none."""
        line: dict[str, Any] = {"source": self.source, "frame": self.frame}
        if self.zone:
            line["zone"] = self.zone.name
        if (result := self.result) and self.state:
            line |= {
                "label": result.label,
                "unknown": result.unknown,
                "nearest": result.nearest,
                "confidence": result.confidence,
                "scores": dict(result.scores),
                "state": self.state.label,
                "changed": self.changed,
                "gated": self.gated,
            }
            if result.counts:
                line["objects"] = [_object_json(found) for found in result.objects]
                line["counts"] = dict(result.counts)
                line["state_counts"] = dict(self.state.counts)
            if result.anomaly is not None:
                line["anomaly"] = result.anomaly
        return line | {
            "time": timestamp(self.time_s),
            # Several times faster than round(ms, 4), which goes through decimal digits.
            "time_ms": {stage: round(ms * 1e4) / 1e4 for stage, ms in self.time_ms.items()},
            "energy_mj": round(self.energy_mj, 4),
            "energy_source": self.energy_source,
        }


class Output(Protocol):
    """Subclass it and override what you need. All methods run on the loop's thread."""

    def write(self, image: Image, record: Record) -> None:
        """Called for every frame, so it must not wait. `image` is valid only during the call.

        With zones it is called for each of them in turn, always with the whole frame.
        """

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        """Override this instead of `write` to get all of a frame's records in one call."""
        for record in records:
            self.write(image, record)

    def outage(self, reason: str) -> None:
        """The camera has failed. The next `write` means that it is back."""
        return

    def interrupt(self) -> None:
        """`run` was told to stop. A signal handler calls this, so it must take no lock."""
        return

    def close(self) -> None:
        """Called by whoever opened the output; the loop does not."""
        return


class FrameOutput(Output):
    """An output that overrides `write_frame`, and takes a lone record as a whole frame."""

    def write(self, image: Image, record: Record) -> None:
        self.write_frame(image, (record,))


def zone_totals(records: Sequence[Record]) -> tuple[dict[str, int], int]:
    """How many of a frame's zones show each class, zeros included, and how many are unknown."""
    totals: dict[str, int] = {}
    unknown = 0
    for record in records:
        if record.result and (state := record.state):
            unknown += state.label is None
            for label in record.result.scores:
                totals[label] = totals.get(label, 0) + state.shows(label)
    return totals, unknown


def _object_json(found: Detection) -> dict[str, Any]:
    x, y, confidence = (round(value, 4) for value in (found.x, found.y, found.confidence))
    return {"label": found.label, "x": x, "y": y, "confidence": confidence}


@lru_cache(1)  # A frame's zones share their time.
def timestamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().isoformat(timespec="milliseconds")
