"""Runs one subject under QEMU as a board's CPU, and gives what a frame cost in each stage."""

import hashlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from edge_nsvm.benchmarks.bench.emulated.ncnn_mobilenet import NCNN
from edge_nsvm.devices.cache import cached
from edge_nsvm.devices.cost.cores import CORES
from edge_nsvm.devices.cost.cycles import Cost, cost_of
from edge_nsvm.devices.cost.trace import PLUGIN_SOURCE, read_traces, tracing_options
from edge_nsvm.devices.emulation import create_environment
from edge_nsvm.devices.programs import run_program
from edge_nsvm.devices.releases import RELEASES
from edge_nsvm.devices.sysroot import build_sysroot
from edge_nsvm.devices.wheels import download_wheels
from edge_nsvm.pictures.frames import Pixels

RELEASE = RELEASES["bookworm"]
_GUEST = Path(__file__).with_name("guest.py")
_PEERS = Path(__file__).parents[2] / "peers.py"


@dataclass(frozen=True)
class Subject:
    kind: str
    """As guest.py names it."""
    path: Path
    wheel: Path
    kernels: str = ""
    warm_up: int = 1
    """Frames before those that count. Python specialises its code over the first eight."""


@dataclass(frozen=True)
class Counted:
    """The mean of the frames counted."""

    instructions: float
    first_misses: float
    last_misses: float
    cost: Cost


def count(subject: Subject, cpu: str, frames: Sequence[Pixels]) -> Mapping[str, Counted]:
    """Each stage, after their `total`. Traces are kept in the cache."""
    requirements = RELEASE.requirements(["tflite"] if subject.kind == "LiteRT" else [])
    wheels = [subject.wheel, *download_wheels(RELEASE, requirements)]
    wheels += download_wheels(RELEASE, [NCNN]) if subject.kind == "ncnn" else []
    # A peer's count does not depend on our compiled code.
    code = subject.wheel if subject.kind == "edge-nsvm" else _PEERS
    contents = [path.read_bytes() for path in (code, subject.path, _GUEST, PLUGIN_SOURCE)]
    digest = hashlib.sha256(b"".join([*contents, *(frame.tobytes() for frame in frames)]))
    inputs = (digest.hexdigest(), [wheel.name for wheel in wheels], subject.kernels, CORES[cpu])
    folder = cached(f"trace-{cpu}", inputs, partial(_trace, subject, cpu, frames, wheels))

    with (folder / "trace").open(encoding="ascii") as lines:
        traces = read_traces(lines)
    rows = {}
    for number, stage in enumerate(json.loads((folder / "stages").read_bytes()), 1):
        trace = traces[number]
        counts = (trace.instructions, trace.first_misses, trace.last_misses)
        rows[stage] = np.array([*counts, *astuple(cost_of(trace, CORES[cpu]))]) / len(frames)
    rows = {"total": np.sum(list(rows.values()), 0), **(rows if len(rows) > 1 else {})}
    return {stage: _counted(*row.tolist()) for stage, row in rows.items()}


def _counted(instructions: float, first_misses: float, last_misses: float, *cost: float) -> Counted:
    return Counted(instructions, first_misses, last_misses, Cost(*cost))


def _trace(
    subject: Subject, cpu: str, frames: Sequence[Pixels], wheels: list[Path], output: Path
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = tracing_options(CORES[cpu], output / "trace")
        python = create_environment(
            Path(scratch, "venv"), build_sysroot(RELEASE), cpu, wheels, options
        )
        frames_path = Path(scratch, "frames.npy")
        np.save(frames_path, [*[frames[-1]] * subject.warm_up, *frames])
        variables = {"PYTHONPATH": "", "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
        variables["EDGE_NSVM_KERNELS"] = subject.kernels
        arguments = (subject.kind, subject.path.absolute(), frames_path, str(subject.warm_up))
        stages = run_program(python, "-P", _GUEST, *arguments, variables=variables)
        (output / "stages").write_bytes(stages)
