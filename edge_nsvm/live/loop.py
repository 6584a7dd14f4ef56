"""The loop that takes each frame from a source to the outputs."""

import gc
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_nsvm.cameras import Camera, Frame, Outage, Source
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.fields import Field, Fields, titled
from edge_nsvm.inference.gate import MotionGate
from edge_nsvm.live.debounce import Debounce
from edge_nsvm.live.following import Following
from edge_nsvm.live.readings import Readings
from edge_nsvm.live.scene import Scene, Stage
from edge_nsvm.live.verdicts import Gates, States, classify, withhold
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.names import ZONE
from edge_nsvm.power import Spent, open_energy
from edge_nsvm.zones import Zone, check_zones

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


class Loop:
    """Takes each frame through `stages` and to the outputs, on the thread that calls `run`.

    With `zones`, each gets its own copy of `gate` and `debounce`, and its own record of each frame.
    A zone that names a model uses the classifier that `zone_classifiers` holds for that path.
    Stages `before` see the records ahead of the gate, and those `after` see them with their states.
    `view` follows a camera that moves. The default keeps no file, and False turns it off.
    `readings` has the zones file's lines, numbers and alerts. The default only gives objects ids.
    `energy_share` is this loop's part of the process's energy, where several run at once.

    Every frame reaches every output, also a gated one, and also while there is no classifier.
    `swap`, `set_zones` and `stop` may be called from any thread. The caller closes outputs and
    classifiers.
    """

    def __init__(
        self,
        source: Source,
        classifier: "Classifier | None",
        outputs: Sequence[Output],
        *,
        gate: MotionGate | None = None,
        debounce: Debounce | None = None,
        zones: Sequence[Zone] = (),
        zone_classifiers: "Mapping[Path, Classifier] | None" = None,
        before: Sequence[Stage] = (),
        after: Sequence[Stage] = (),
        view: Following | bool = True,
        readings: Readings | None = None,
        energy_share: float = 1.0,
    ) -> None:
        self._energy_share = energy_share
        self._source, self._classifier, self._outputs = source, classifier, outputs
        self.view = Following(camera=isinstance(source, Camera)) if view is True else view or None
        self.readings = readings or Readings()
        self.stages: list[Stage] = [
            self.readings.begin,
            *([self.view] if self.view else []),
            *before,
            *([Gates(gate)] if gate else []),
            classify,
            withhold,
            States(debounce or Debounce(0)),
            self.readings,
            *after,
        ]
        self._in_frame = threading.RLock()
        self._stopped = False
        self._previous: dict[object, Record] = {}
        self._told: Fields = {}
        self.set_zones(zones, zone_classifiers)

    def swap(self, classifier: "Classifier | None") -> "Classifier | None":
        """Use `classifier` from the next frame on. Returns the previous one, now safe to close."""
        with self._in_frame:
            previous, self._classifier = self._classifier, classifier
        return previous

    def set_zones(
        self, zones: Sequence[Zone], zone_classifiers: "Mapping[Path, Classifier] | None" = None
    ) -> None:
        """Watch these from the next frame on, or with none the whole frame.

        A zone whose name stays keeps its state. Classifiers left out are then safe to close.
        """
        check_zones(zones)
        own = zone_classifiers or {}
        for zone in zones:
            if zone.model and zone.model not in own:
                raise EdgeNsvmError(f"zone '{zone.name}': no classifier for {zone.model}")
        # Or one frame's records would start the cycle collector, which finds nothing among them.
        gc.set_threshold(gc.get_threshold()[0] and max(gc.get_threshold()[0], 25 * len(zones)))
        with self._in_frame:
            self._zones = [(zone, own[zone.model] if zone.model else None) for zone in zones]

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
                        source, self._previous = event.source, {}
                    if not done:
                        energy.take()  # Opening the source is no frame's cost.
                    records = self._through_stages(event)
                    _share(energy.take(), self._energy_share, records)
                    for output in self._outputs:
                        output.write_frame(event.image, records)
                done += 1
                if done == frames:
                    return

    def _through_stages(self, frame: Frame) -> list[Record]:
        when, default = (frame.source, frame.index, time.time()), self._classifier
        shared: dict[Field, Any] = {}
        records = [
            Record(*when, zone, own or default, zone.corners, (ZONE, zone.name), shared)
            for zone, own in self._zones
        ] or [Record(*when, classifier=default, shared=shared)]
        scene = Scene(frame, when[2], records, shared, self._previous, default)
        for stage in self.stages:
            stage(scene)
        self._previous, records = {}, []
        for record in scene.records:
            record.news = record.changed
            if record.classifier:
                self._previous[record.subject] = record
            if record.hidden:
                records[0].spend("whole_frame", record.time_ms["total"])
            else:
                records.append(record)
        told, self._told = self._told, titled(shared)
        if told != self._told and told:
            first = next((each for each in records if not each.muted), records[0])
            first.news |= not any(each.news and not each.muted for each in records)
        return records


def _share(spent: Spent, part: float, records: Sequence[Record]) -> None:
    """No meter resolves one zone, so the frame's energy is shared out by the time each took."""
    energy_mj = part * spent.energy_mj
    total_ms = sum([record.time_ms["total"] for record in records])
    for record in records:
        share = record.time_ms["total"] / total_ms if total_ms else 1 / len(records)
        record.energy_mj, record.energy_source = share * energy_mj, spent.source
