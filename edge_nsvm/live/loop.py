"""The loop that takes each frame from a source to the outputs."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from edge_nsvm.cameras.source import Frame, Outage, Source
from edge_nsvm.inference.result import Result
from edge_nsvm.live.debounce import Debounce
from edge_nsvm.live.gate import MotionGate
from edge_nsvm.live.record import Output, Record, State
from edge_nsvm.power import Energy, open_energy

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


class Loop:
    """Runs source → gate → classifier → debounce → outputs on the thread that calls `run`.

    Every frame reaches every output, also a gated one, and also while there is no classifier.
    `swap` and `stop` may be called from any thread. The caller closes outputs and classifiers.
    """

    def __init__(
        self,
        source: Source,
        classifier: "Classifier | None",
        outputs: Sequence[Output],
        *,
        gate: MotionGate | None = None,
        debounce: Debounce | None = None,
    ) -> None:
        self._source, self._classifier, self._outputs = source, classifier, outputs
        self._gate, self._debounce = gate, debounce or Debounce(0)
        self._in_frame = threading.RLock()
        self._stopped = False
        self._result: Result | None = None
        self._state: State | None = None

    def swap(self, classifier: "Classifier | None") -> "Classifier | None":
        """Use `classifier` from the next frame on. Returns the previous one, now safe to close."""
        with self._in_frame:
            previous, self._classifier, self._result = self._classifier, classifier, None
        return previous

    def stop(self) -> None:
        """Make `run` return soon. It takes no lock, so a signal handler may call it."""
        self._stopped = True

    def run(self, frames: int | None = None) -> None:
        """Until the source ends, `stop` is called, or that many frames are done."""
        done, source = 0, None
        with open_energy() as energy, closing(self._source.frames(lambda: self._stopped)) as events:
            for event in events:
                if isinstance(event, Outage):
                    source = None
                    for output in self._outputs:
                        output.outage(event.reason)
                    continue
                with self._in_frame:
                    if event.source != source or event.index == 0:
                        source, self._result = event.source, None
                    if not done:
                        energy.take()  # Opening the source is no frame's cost.
                    record = self._decide(event, energy)
                    for output in self._outputs:
                        output.write(event.image, record)
                done += 1
                if done == frames:
                    return

    def _decide(self, frame: Frame, energy: Energy) -> Record:
        classifier, before, time_s = self._classifier, self._state, time.time()
        gated, time_ms = False, {"total": 0.0}
        if classifier is None:
            self._state = None
        else:
            if self._result is None:
                self._debounce.reset()
            result, gated, time_ms = self._classify(classifier, frame)
            self._result = result
            settled = self._debounce.settle(result, frame.clock_s)
            if before is None or before.label != settled.label:
                self._state = State(
                    settled.label, settled.nearest, settled.confidence, frame.source, time_s
                )
        spent = energy.take()
        return Record(
            source=frame.source,
            frame=frame.index,
            time_s=time_s,
            result=self._result,
            gated=gated,
            state=self._state,
            changed=self._state is not None and self._state is not before,
            time_ms=time_ms,
            energy_mj=spent.energy_mj,
            energy_source=spent.source,
            classifier=classifier,
        )

    def _classify(
        self, classifier: "Classifier", frame: Frame
    ) -> tuple[Result, bool, dict[str, float]]:
        """The result, whether it is only the last one again, and the time taken."""
        if self._gate is None:
            result = classifier.classify(frame.image)
            return result, False, dict(result.time_ms)
        start_s = time.perf_counter()
        # Repeating one odd result would confirm it, so a pending change is put to fresh frames.
        force = self._result is None or self._debounce.undecided
        passes = self._gate.passes(frame.image, frame.clock_s, classifier.model.view, force=force)
        gate_ms = 1e3 * (time.perf_counter() - start_s)
        if self._result and not passes:
            return self._result, True, {"total": gate_ms, "gate": gate_ms}
        result = classifier.classify(frame.image)
        total_ms = result.time_ms["total"] + gate_ms
        return result, False, {**result.time_ms, "total": total_ms, "gate": gate_ms}
