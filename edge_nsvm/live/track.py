"""One zone, or the whole frame, followed from frame to frame."""

from collections.abc import Mapping
from time import perf_counter
from typing import TYPE_CHECKING, Any

from edge_nsvm.cameras.source import Frame
from edge_nsvm.inference.gate import MotionGate
from edge_nsvm.live.debounce import Debounce
from edge_nsvm.models.result import Result
from edge_nsvm.outputs.record import State
from edge_nsvm.zones import Zone

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


class Track:
    """Gate → classifier → debounce. `step` leaves the frame's outcome in the attributes."""

    def __init__(self, gate: MotionGate | None, debounce: Debounce) -> None:
        self._gate, self._debounce = gate, debounce
        self._settled: Result | None = None
        self.zone: Zone | None = None
        self.classifier: Classifier | None = None
        self.result: Result | None = None
        self.state: State | None = None
        self.gated = self.changed = False
        self.time_ms: Mapping[str, float] = {"total": 0.0}

    def assign(self, zone: Zone | None, classifier: "Classifier | None") -> None:
        """The state carries over to new corners or a new model, unless that lacks its class."""
        if zone == self.zone and classifier is self.classifier:
            return
        self.zone, self.classifier, self.result = zone, classifier, None
        if classifier is None or (self.state and self.state.label not in classifier.classes):
            self._debounce.reset()

    def restart(self) -> None:
        """The next frame does not follow the last, so it is classified and believed."""
        self.result = None
        self._debounce.reset()

    def step(self, frame: Frame, time_s: float) -> None:
        self.changed = False
        if self.classifier is None:
            self.state, self.gated, self.time_ms = None, False, {"total": 0.0}
            return
        self.result = result = self._classify(self.classifier, frame)
        settled = self._debounce.settle(result, frame.clock_s)
        state = self.state
        if settled is self._settled and state:
            return
        self._settled = settled
        if state is None or state.label != settled.label or state.counts != settled.counts:
            self.changed = True
            self.state = State(
                settled.label,
                settled.nearest,
                settled.confidence,
                frame.source,
                time_s,
                self.zone.name if self.zone else None,
                settled.counts,
                settled.anomaly,
            )

    def _classify(self, classifier: "Classifier", frame: Frame) -> Result:
        image, last, gate = frame.image, self.result, self._gate
        # Programs may bring classifiers and gates of their own, which know no corners.
        where: dict[str, Any] = {"corners": self.zone.corners} if self.zone else {}
        if gate is None:
            result = classifier.classify(image, **where)
            self.time_ms = result.time_ms
            return result
        start_s = perf_counter()
        # Repeating one odd result would confirm it, so a pending change is put to fresh frames.
        force = last is None or self._debounce.undecided
        passes = gate.passes(image, frame.clock_s, classifier.model.view, force=force, **where)
        gate_ms = 1e3 * (perf_counter() - start_s)
        self.gated = not passes
        if last and not passes:
            self.time_ms = {"total": gate_ms, "gate": gate_ms}
            return last
        result = classifier.classify(image, **where)
        total_ms = result.time_ms["total"] + gate_ms
        self.time_ms = {**result.time_ms, "total": total_ms, "gate": gate_ms}
        return result
