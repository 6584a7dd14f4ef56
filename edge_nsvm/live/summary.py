"""A run's closing figures, in constant memory."""

import math
import time
from collections import Counter
from collections.abc import Sequence

from edge_nsvm.common.memory import MIB, peak_bytes
from edge_nsvm.outputs import Output, Record
from edge_nsvm.pictures.frames import Image
from edge_nsvm.power import Spent

_BIN_RATIO = 1.01
_SHORTEST_MS = 1e-3
_BINS = 2000  # Up to seven minutes.


class Summary(Output):
    """CPU time and energy are the whole process's from the first frame on, shared over all frames.

    The model's times are of classified frames, to within 0.5%. With zones, a frame's time is the
    sum of theirs, and it is classified if any of them is.
    """

    def __init__(self) -> None:
        self.frames = self.classified = self.cascaded = self.skipped_files = 0
        self.cascade = False
        """The model has a backbone, so its share is worth a line even where it is 0."""
        self._total_ms = self._first_cpu_s = self._cpu_s = 0.0
        self._zones = self._zones_classified = 0
        self._bins = [0] * _BINS
        self._frames_by_source: Counter[str] = Counter()
        self._energy_mj: dict[str, float] = {}

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        self._cpu_s = time.process_time()
        if not self.frames:
            self._first_cpu_s = self._cpu_s - sum(each.time_ms["total"] for each in records) / 1e3
        self.frames += 1
        source = records[0].energy_source
        self._frames_by_source[source] += 1
        energy_mj = sum([record.energy_mj for record in records])
        self._energy_mj[source] = self._energy_mj.get(source, 0.0) + energy_mj
        classified = [record for record in records if record.result and not record.gated]
        if records[0].zone:
            self._zones += sum([record.zone is not None for record in records])
            self._zones_classified += len(classified)
        if classified:
            self.classified += 1
            self.cascaded += sum(["backbone" in record.time_ms for record in classified])
            total_ms = sum([record.time_ms["total"] for record in records])
            self._total_ms += total_ms
            ratio = max(total_ms / _SHORTEST_MS, 1.0)
            self._bins[min(round(math.log(ratio, _BIN_RATIO)), _BINS - 1)] += 1

    @property
    def cpu_ms(self) -> float:
        """For each frame."""
        return 1e3 * (self._cpu_s - self._first_cpu_s) / max(self.frames, 1)

    def time_ms(self, quantile: float) -> float:
        rank = max(math.ceil(quantile * self.classified), 1)
        for index, count in enumerate(self._bins):
            if (rank := rank - count) <= 0:
                return _SHORTEST_MS * _BIN_RATIO**index
        return math.nan

    def lines(self) -> list[str]:
        frames = f"Frames: {self.frames}"
        if gated := self.frames - self.classified:
            frames += f" ({self.classified} classified, {gated} unchanged and skipped by the gate)"
        lines = []
        if self.frames:
            lines.append(
                f"CPU time per frame: mean {self.cpu_ms:.2f} ms (whole process, after start-up)"
            )
        # A meter may fail midway, and a measurement is not averaged with an estimate.
        for source, count in self._frames_by_source.items():
            mean = Spent(self._energy_mj[source] / count, source)
            lines.append(f"Energy per frame: mean {mean.energy_mj:.2f} mJ ({mean.basis})")
        lines.append(frames)
        if self._zones:
            lines.append(
                f"Zones of those frames: {self._zones} ({self._zones_classified} classified)"
            )
        if self.classified:
            lines.append(
                f"Time per classified frame: median {self.time_ms(0.5):.2f} ms, "
                f"99th percentile {self.time_ms(0.99):.2f} ms, "
                f"mean {self._total_ms / self.classified:.2f} ms"
            )
            if self.cascade or self.cascaded:
                share = self.cascaded / (self._zones_classified or self.classified)
                lines.append(f"Cascade: {share:.1%} of classified frames went to the backbone")
        return [*lines, f"Peak memory: {peak_bytes() / MIB:.1f} MiB resident (measured)"]
