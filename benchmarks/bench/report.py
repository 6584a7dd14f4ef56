"""What a benchmark found, as figures that each say how they were obtained, and its JSON file."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError

FORMAT = 1
MAX_FILE_BYTES = 8 << 20
BASES = MEASURED, EMULATED, ESTIMATED = "measured", "emulated", "estimated"
TOTAL = "total"
METRICS = {
    "verdict_cpu_ms": "CPU time per verdict, from the video's bytes on, in ms",
    "verdict_energy_mj": "Energy per verdict, from the video's bytes on, in mJ",
    "time_ms": "Time per frame, in ms (the median, where measured)",
    "time_p99_ms": "Time per frame, 99th percentile, in ms",
    "frames_per_s": "Frames per second",
    "instructions_millions": "Instructions per frame, in millions",
    "instruction_ratio": "Instructions, as a multiple of the balanced profile's",
    "cache_misses_thousands": "Data cache misses per frame, in thousands",
    "cold_start_ms": "Cold start, from launch to the first result, in ms",
    "peak_memory_mib": "Peak resident memory, in MiB",
    "energy_mj": "Energy per frame at full speed, in mJ",
    "battery_hours": "Battery life, in hours",
    "temperature_c": "Processor temperature, in °C",
    "check_ms": "The estimates' method against known times, in ms",
    "check_error_percent": "Error of the middle of each of those estimates, in per cent",
}
"""Each one's title, in the order shown."""


@dataclass(frozen=True)
class Figure:
    metric: str
    subject: str
    part: str
    """A stage, a number of threads, or whatever else tells one metric's figures apart."""
    basis: str
    value: float
    """Of a range, its middle."""
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        _require_text(self.metric, self.subject, self.part)
        if self.metric not in METRICS or self.basis not in BASES:
            raise ValueError(f"there is no {self.basis} figure called {self.metric}")
        ends = () if self.low is None and self.high is None else (self.low, self.high)
        if not all(isinstance(n, int | float) and abs(n) < 1e15 for n in (self.value, *ends)):
            raise ValueError(f"a figure of {self.metric} is not a number")

    @classmethod
    def between(cls, metric: str, subject: str, part: str, ends: Iterable[float]) -> "Figure":
        """An estimate. Its errors are factors, so its middle is the geometric mean."""
        low, high = sorted(ends)
        return cls(metric, subject, part, ESTIMATED, math.sqrt(low * high), low, high)

    @property
    def span(self) -> tuple[float, float]:
        return (self.value,) * 2 if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True)
class Run:
    """All that is known of one machine."""

    machine: str
    details: Mapping[str, str]
    figures: tuple[Figure, ...]
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        _require_text(self.machine, *self.details, *self.details.values(), *self.notes)


def to_json(runs: Sequence[Run]) -> str:
    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        rounded = ((k, round(v, 6) if isinstance(v, float) else v) for k, v in pairs)
        return {key: value for key, value in rounded if value is not None}

    listed = [asdict(run, dict_factory=fields) for run in runs]
    return json.dumps({"format": FORMAT, "runs": listed}, ensure_ascii=False)


def read_runs(path: Path) -> list[Run]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        report = json.loads(content)
        if report["format"] != FORMAT:
            raise ValueError(f"its format is {report['format']}, and this version reads {FORMAT}")
        return [
            Run(
                run["machine"],
                dict(run["details"]),
                tuple(Figure(**figure) for figure in run["figures"]),
                tuple(run["notes"]),
            )
            for run in report["runs"]
        ]
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot read: {error.strerror}") from error
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise EdgeNsvmError(f"{path}: not a JSON report of `edge-nsvm bench`: {cause}") from error


def merge(paths: Iterable[Path]) -> list[Run]:
    """Each run once. Different runs on machines of one name are numbered."""
    runs: list[Run] = []
    for path in paths:
        for run in read_runs(path):
            # An earlier merge may have numbered it.
            if not any(_unnumbered(run) == _unnumbered(other) for other in runs):
                runs.append(run)
    names = {run.machine for run in runs}
    seen: Counter[str] = Counter()
    for index, run in enumerate(runs):
        seen[run.machine] += 1
        if seen[run.machine] > 1:
            while (name := f"{run.machine} ({seen[run.machine]})") in names:
                seen[run.machine] += 1
            runs[index] = replace(run, machine=name)
    return runs


def _unnumbered(run: Run) -> Run:
    return replace(run, machine=re.sub(r"( \([0-9]+\))+$", "", run.machine))


def _require_text(*values: object) -> None:
    for value in values:
        if not isinstance(value, str):
            raise ValueError(f"{value!r:.40} is not text")
        value.encode()  # JSON can hold half a character, which no page can.
