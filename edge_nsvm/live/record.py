"""What the loop says of each frame, and the outputs that it says it to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from edge_nsvm.inference.result import Result
from edge_nsvm.pictures.frames import Image

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


@dataclass(frozen=True)
class State:
    """The label once debounced."""

    label: str | None
    """None where the scene is unlike anything taught."""
    nearest: str
    confidence: float
    """With `nearest`, from the newest frame that had this label when the state began."""
    source: str
    since_s: float
    """Unix time."""

    def as_json(self) -> dict[str, Any]:
        return {
            "state": self.label,
            "unknown": self.label is None,
            "nearest": self.nearest,
            "confidence": round(self.confidence, 4),
            "source": self.source,
            "since": _timestamp(self.since_s),
        }


@dataclass(frozen=True)
class Record:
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
    """What this frame took: `total`, and one key per stage that ran, `gate` among them."""
    energy_mj: float
    """Since the previous frame."""
    energy_source: str
    classifier: "Classifier | None" = field(default=None, repr=False, compare=False)
    """The one that gave `result`. Use it only inside `Output.write`, as for `explain`."""

    def as_json(self) -> dict[str, Any]:
        """A line of `run --json`. Without a classifier, only the keys that need none."""
        line: dict[str, Any] = {"source": self.source, "frame": self.frame}
        if self.result and self.state:
            line |= {
                "label": self.result.label,
                "unknown": self.result.unknown,
                "nearest": self.result.nearest,
                "confidence": self.result.confidence,
                "scores": dict(self.result.scores),
                "state": self.state.label,
                "changed": self.changed,
                "gated": self.gated,
            }
        return line | {
            "time": _timestamp(self.time_s),
            "time_ms": {stage: round(time_ms, 4) for stage, time_ms in self.time_ms.items()},
            "energy_mj": round(self.energy_mj, 4),
            "energy_source": self.energy_source,
        }


class Output(Protocol):
    """Subclass it to get the two optional methods. All three run on the loop's thread."""

    def write(self, image: Image, record: Record) -> None:
        """Called for every frame, so it must not wait. `image` is valid only during the call."""

    def outage(self, reason: str) -> None:
        """The camera has failed. The next `write` means that it is back."""
        return

    def close(self) -> None:
        """Called by whoever opened the output; the loop does not."""
        return


def _timestamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().isoformat(timespec="milliseconds")
