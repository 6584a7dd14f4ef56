"""Cold start and peak memory, which only a process of its own can show."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from edge_nsvm.benchmarks.bench.subjects import Subject
from edge_nsvm.common.memory import MIB, peak_bytes
from edge_nsvm.devices.programs import run_program
from edge_nsvm.pictures.frames import Pixels

_LAUNCHES = 3
_FRAMES = 5


def launch(subject: Subject, frame: Pixels) -> tuple[float, float]:
    """The median milliseconds to a first result, and the peak MiB after a few more."""
    starts_ms, peaks_mib = [], []
    with tempfile.TemporaryDirectory() as scratch:
        np.save(frame_path := Path(scratch, "frame.npy"), frame)
        arguments = ("-P", "-m", __name__, subject.path, str(subject.is_peer), frame_path)
        for _ in range(_LAUNCHES):
            launched_s = time.monotonic()  # One clock serves every process.
            ready_s, peak = map(float, run_program(sys.executable, *arguments).split()[-2:])
            starts_ms.append(1e3 * (ready_s - launched_s))
            peaks_mib.append(peak / MIB)
    return statistics.median(starts_ms), max(peaks_mib)


def _launched(path: str, is_peer: str, frame_path: str) -> None:
    step, frame = Subject(Path(path), is_peer == "True").open(1), np.load(frame_path)
    step(frame)
    ready_s = time.monotonic()
    for _ in range(_FRAMES):
        step(frame)
    print(ready_s, peak_bytes())


if __name__ == "__main__":
    _launched(*sys.argv[1:])
