"""The loop that takes each frame from a source to the outputs."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edge_nsvm.cameras.source import Frame, Outage, Source
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.gate import MotionGate
from edge_nsvm.live.debounce import Debounce
from edge_nsvm.live.track import Track
from edge_nsvm.outputs.record import Output, Record
from edge_nsvm.power import Energy, open_energy
from edge_nsvm.zones import Zone, check_zones

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


class Loop:
    """Runs source → gate → classifier → debounce → outputs on the thread that calls `run`.

    With `zones`, each gets its own copy of `gate` and `debounce`, and its own record of each frame.
    A zone that names a model uses the classifier that `zone_classifiers` holds for that path.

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
    ) -> None:
        self._source, self._classifier, self._outputs = source, classifier, outputs
        self._stages = gate, debounce or Debounce(0)
        self._in_frame = threading.RLock()
        self._stopped = False
        self._tracks: dict[str | None, Track] = {}
        self.set_zones(zones, zone_classifiers)

    def swap(self, classifier: "Classifier | None") -> "Classifier | None":
        """Use `classifier` from the next frame on. Returns the previous one, now safe to close."""
        with self._in_frame:
            previous, self._classifier = self._classifier, classifier
            for track in self._tracks.values():
                if not (track.zone and track.zone.model):
                    track.assign(track.zone, classifier)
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
        with self._in_frame:
            tracks: dict[str | None, Track] = {}
            for part in zones or (None,):
                name = part.name if part else None
                tracks[name] = track = self._tracks.get(name) or self._new_track(part)
                track.assign(part, own[part.model] if part and part.model else self._classifier)
            self._tracks = tracks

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
                        source = event.source
                        for track in self._tracks.values():
                            track.restart()
                    if not done:
                        energy.take()  # Opening the source is no frame's cost.
                    self._write(event, self._decide(event, energy))
                done += 1
                if done == frames:
                    return

    def _new_track(self, zone: Zone | None) -> Track:
        track = Track(*(deepcopy(self._stages) if zone else self._stages))
        track.restart()
        return track

    def _decide(self, frame: Frame, energy: Energy) -> list[Record]:
        tracks, time_s, total_ms = self._tracks.values(), time.time(), 0.0
        for track in tracks:
            track.step(frame, time_s)
            total_ms += track.time_ms["total"]
        spent = energy.take()
        # No meter resolves one zone, so the frame's energy is shared out by the time each took.
        per_ms, even_mj = (
            (spent.energy_mj / total_ms, 0.0) if total_ms else (0.0, spent.energy_mj / len(tracks))
        )
        return [
            Record(
                frame.source,
                frame.index,
                time_s,
                track.result,
                track.gated,
                track.state,
                track.changed,
                track.time_ms,
                per_ms * track.time_ms["total"] + even_mj,
                spent.source,
                track.classifier,
                track.zone,
            )
            for track in tracks
        ]

    def _write(self, frame: Frame, records: Sequence[Record]) -> None:
        for output in self._outputs:
            # An output need not be a subclass, and then may have only `write`.
            write = getattr(output, "write_frame", None) or partial(Output.write_frame, output)
            write(frame.image, records)
