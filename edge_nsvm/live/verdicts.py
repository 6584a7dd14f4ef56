"""The stages that take each zone from its pixels to its state: gate, head, verdict and state."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, replace
from time import perf_counter

from edge_nsvm.common.fields import blank
from edge_nsvm.inference.gate import MotionGate
from edge_nsvm.live.debounce import Debounce
from edge_nsvm.live.scene import Scene
from edge_nsvm.models.result import Result
from edge_nsvm.outputs.names import findings
from edge_nsvm.outputs.state import State
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.zones import moved_crop


class Gates:
    """Gives a zone in which nothing has moved its last result. Each has a copy of `gate`."""

    def __init__(self, gate: MotionGate) -> None:
        self._gates: dict[object, MotionGate] = defaultdict(lambda: deepcopy(gate))

    def __call__(self, scene: Scene) -> None:
        image, clock_s = scene.frame.image, scene.frame.clock_s
        if len(self._gates) > len(scene.records):
            for gone in self._gates.keys() - {record.subject for record in scene.records}:
                del self._gates[gone]
        for record in scene.records:
            if not (classifier := record.classifier):
                continue
            start_s, last = perf_counter(), scene.previous.get(record.subject)
            # Repeating one odd result would confirm it, so a pending change is put to fresh frames.
            if last and (
                last.undecided
                or last.zone is not record.zone
                or last.classifier is not classifier
                or last.withheld != record.withheld
            ):
                last = None
            view, corners = classifier.model.view, record.corners
            if record.pose:
                view, corners = View(), moved_crop(view, record.pose)
            passes = self._gates[record.subject].passes(
                image, clock_s, view, force=not last, corners=corners
            )
            if last and not passes:
                record.result, record.gated = last.result, True
            record.spend("gate", 1e3 * (perf_counter() - start_s))


def classify(scene: Scene) -> None:
    frame = object()
    for record in scene.records:
        if record.classifier and not record.gated:
            result = record.classifier.classify(
                scene.frame.image, corners=record.corners, pose=record.pose, frame=frame
            )
            total_ms = result.time_ms["total"] + record.time_ms["total"]
            record.result = result
            record.time_ms = {**result.time_ms, **record.time_ms, "total": total_ms}


def withhold(scene: Scene) -> None:
    """A zone that the camera does not show is unknown, and so is all that was found in it."""
    for record in scene.records:
        if record.withheld and (result := record.result) and not record.gated:
            record.result = replace(
                result,
                label=None,
                objects=(),
                counts=dict.fromkeys(result.counts, 0),
                scores={**result.scores, **dict.fromkeys(result.counts, 0.0)},
                anomaly=None,
                fields=blank(findings(result)),
            )


@dataclass(slots=True)
class _Memory:
    debounce: Debounce
    settled: Result | None = None
    state: State | None = None


class States:
    """Debounces each zone. A state outlasts new corners or a new model that has its class."""

    def __init__(self, debounce: Debounce) -> None:
        self._debounce = debounce
        self._memories: dict[object, _Memory] = {}

    def __call__(self, scene: Scene) -> None:
        before, self._memories = self._memories, {}
        for record in scene.records:
            if not (result := record.result):
                continue
            memory = before.get(record.subject) or _Memory(deepcopy(self._debounce))
            self._memories[record.subject], state = memory, memory.state
            if not scene.previous or (state and state.label and state.label not in result.scores):
                memory.debounce.reset()
            settled = memory.debounce.settle(result, scene.frame.clock_s)
            if not state or (
                settled is not memory.settled
                and (state.label != settled.label or state.counts != settled.counts)
            ):
                state = memory.state = State.of(settled, record.source, record.time_s)
                record.changed = True
            memory.settled = settled
            record.state, record.held = state, state.fields
            record.undecided = memory.debounce.undecided
