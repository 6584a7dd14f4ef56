"""Measures a model, and any peers, on this machine."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import numpy as np

from edge_nsvm.benchmarks.bench.energy import Battery, energy_figures
from edge_nsvm.benchmarks.bench.launch import launch
from edge_nsvm.benchmarks.bench.machine import machine_details, machine_name, throttling
from edge_nsvm.benchmarks.bench.report import ESTIMATED, MEASURED, Figure, Run
from edge_nsvm.benchmarks.bench.subjects import Step, Subject, made_up_frames, read_frames
from edge_nsvm.benchmarks.bench.whole_run import panning_clip, watch
from edge_nsvm.common.boards import detect_board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.file import load_model
from edge_nsvm.pictures.folders import composed
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.power import Energy, Spent, open_energy, read_temperature_c, sampler
from edge_nsvm.training.cores import usable_cores

_ROUNDS = 4
"""Subjects take turns, so that heat and other programs weigh on them alike."""
_UNKNOWN_IDLE_WATTS = 5.0


@dataclass(frozen=True)
class Plan:
    model: Path
    peers: tuple[Path, ...] = ()
    photos: Path | None = None
    seconds: float = 3.0
    """For each subject, at each number of threads and for its energy."""
    battery: Battery = field(default_factory=Battery)
    idle_watts: float | None = None
    name: str | None = None
    video: Path | None = None


def measure(plan: Plan, progress: Progress = silent, root: Path = Path("/")) -> Run:
    """`root` holds `sys/` and `proc/`."""
    model = load_model(plan.model)
    subjects = [Subject(plan.model), *(Subject(path, is_peer=True) for path in plan.peers)]
    if len({subject.name for subject in subjects}) < len(subjects):
        raise EdgeNsvmError("each model in a report needs a file name of its own")
    frames = read_frames(plan.photos) if plan.photos else made_up_frames()
    steps = _open(subjects, 1, frames)
    details = machine_details(root, bool(plan.peers))
    details["Model"] = f"{model.profile} profile, {len(model.classes)} classes"
    details["Frames"] = f"640×480 BGR, {'from photos' if plan.photos else 'made up'}"
    details["Video"] = composed(plan.video.name) if plan.video else "640×480 H.264, of one frame"
    details["Throttling before"] = throttling()
    temperatures = [read_temperature_c(root)]

    # Energy goes first, while the machine is still cool and really idle.
    figures, energy_note = _measure_energy(steps, frames, plan, root, progress)
    with tempfile.TemporaryDirectory() as scratch:
        video = plan.video or panning_clip(Path(scratch, "clip.mp4"), frames[0])
        figures += _whole_runs(subjects, video, plan.seconds, root, progress)
    for threads in _thread_counts():
        times = _time(_open(subjects, threads, frames), frames, plan.seconds, threads, progress)
        temperatures.append(read_temperature_c(root))
        for name, stages in times.items():
            figures += _time_figures(name, stages, threads)
    details["Throttling after"] = throttling()
    for done, subject in enumerate(subjects, 1):
        start_ms, peak_mib = launch(subject, frames[0])
        figures.append(Figure("cold_start_ms", subject.name, "median", MEASURED, start_ms))
        figures.append(Figure("peak_memory_mib", subject.name, "1 thread", MEASURED, peak_mib))
        progress("Cold start and memory", done, len(subjects))
    if known := [celsius for celsius in temperatures if celsius is not None]:
        for part, celsius in {"before": known[0], "hottest": max(known)}.items():
            figures.append(Figure("temperature_c", "all", part, MEASURED, celsius))
    else:
        details["Temperature"] = "no sensor"
    notes = (*_NOTES, energy_note, plan.battery.note)
    return Run(composed(plan.name or machine_name(root)), details, tuple(figures), notes)


def _whole_runs(
    subjects: Sequence[Subject], video: Path, seconds: float, root: Path, progress: Progress
) -> Iterator[Figure]:
    for done, subject in enumerate(subjects, 1):
        with closing(watch(subject, video)) as verdicts, open_energy(root) as energy:
            next(verdicts)
            energy.take()
            start_s, end_s = time.process_time(), time.monotonic() + seconds
            count = next(n for n, _ in enumerate(verdicts, 1) if time.monotonic() >= end_s)
            cpu_ms, spent = 1e3 * (time.process_time() - start_s), energy.take()
        basis, idle = (MEASURED, "with") if spent.includes_idle else (ESTIMATED, "without")
        yield Figure("verdict_cpu_ms", subject.name, "1 thread", MEASURED, cpu_ms / count)
        part = f"{idle} idle power"
        yield Figure("verdict_energy_mj", subject.name, part, basis, spent.energy_mj / count)
        progress("Whole runs", done, len(subjects))


_NOTES = (
    "A verdict's cost is the whole process's: reading and decoding the video, and classifying "
    "every frame. A peer reads it with OpenCV's capture.",
    "Other times run from a frame in memory to its result, resizing included, on one thread unless "
    "they say otherwise. They leave out the camera and decoding.",
    "Cold start and peak memory are those of a new Python process that imports NumPy and OpenCV, "
    "loads the model and classifies one frame at a time. Its files are already in the page cache.",
)


def _thread_counts() -> list[int]:
    cores = usable_cores()
    return [count for count in (1, 2, 3, 4, 8, 16) if count <= cores]


def _open(subjects: Sequence[Subject], threads: int, frames: Sequence[Pixels]) -> dict[str, Step]:
    steps = {subject.name: subject.open(threads) for subject in subjects}
    for step in steps.values():
        for frame in frames[:2]:
            step(frame)
    return steps


def _during(seconds: float, frames: Sequence[Pixels]) -> Iterator[Pixels]:
    """One frame at least."""
    end_s = time.monotonic() + seconds
    for frame in cycle(frames):
        yield frame
        if time.monotonic() >= end_s:
            return


def _time(
    steps: dict[str, Step],
    frames: Sequence[Pixels],
    seconds: float,
    threads: int,
    progress: Progress,
) -> dict[str, dict[str, list[float]]]:
    """Every frame's milliseconds, by subject and stage."""
    times: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in steps}
    for done in range(1, _ROUNDS + 1):
        for name, step in steps.items():
            for frame in _during(seconds / _ROUNDS, frames):
                for stage, time_ms in step(frame).items():
                    times[name][stage].append(time_ms)
        progress(f"Time on {_threads(threads)}", done, _ROUNDS)
    return times


def _threads(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


def _time_figures(name: str, stages: dict[str, list[float]], threads: int) -> Iterator[Figure]:
    rate = 1e3 / float(np.mean(stages["total"]))
    yield Figure("frames_per_s", name, _threads(threads), MEASURED, rate)
    for stage, times_ms in stages.items() if threads == 1 else ():
        # A stage takes no time on the frames that skip it, as most skip a cascade's backbone.
        skipped = len(stages["total"]) - len(times_ms)
        median, slow = np.percentile(times_ms + [0.0] * skipped, (50, 99)).tolist()
        yield Figure("time_ms", name, stage, MEASURED, median)
        yield Figure("time_p99_ms", name, stage, MEASURED, slow)


@dataclass(frozen=True)
class _Window:
    spent: Spent
    time_ms: float
    frames: int


def _window(energy: Energy, step: Step, frames: Sequence[Pixels], seconds: float) -> _Window:
    if energy.take().includes_idle:  # A meter's reading holds until its next, so let it catch up.
        for frame in _during(2 * sampler.PERIOD_S, frames):
            step(frame)
    energy.take()
    start_s = time.monotonic()
    count = sum(1 for frame in _during(seconds, frames) if step(frame))
    return _Window(energy.take(), 1e3 * (time.monotonic() - start_s), count)


def _rest(frame: Pixels) -> dict[str, float]:
    time.sleep(0.05)
    return {}


def _measure_energy(
    steps: dict[str, Step], frames: Sequence[Pixels], plan: Plan, root: Path, progress: Progress
) -> tuple[list[Figure], str]:
    windows = {}
    with open_energy(root) as energy:
        idle = _window(energy, _rest, frames, plan.seconds * energy.take().includes_idle)
        for done, (name, step) in enumerate(steps.items(), 1):
            windows[name] = _window(energy, step, frames, plan.seconds)
            progress("Energy", done, len(steps))
    if idle.spent.includes_idle:
        idle_watts, origin = idle.spent.energy_mj / idle.time_ms, "measured"
    elif plan.idle_watts:
        idle_watts, origin = plan.idle_watts, "as given"
    elif board := detect_board(root):
        idle_watts, origin = board.idle_watts, "as published for this board"
    else:
        idle_watts, origin = _UNKNOWN_IDLE_WATTS, "a guess; give yours with --idle-watts"

    figures: list[Figure] = []
    for name, window in windows.items():
        metered = window.spent.includes_idle
        work_mj = max(window.spent.energy_mj - metered * idle_watts * window.time_ms, 0.0)
        frame = (window.time_ms / window.frames, work_mj / window.frames)
        basis = MEASURED if metered and idle.spent.includes_idle else ESTIMATED
        figures += energy_figures(name, [frame], idle_watts, plan.battery, basis)
    sources = ", ".join(sorted({window.spent.source for window in windows.values()}))
    return figures, (
        f"Energy comes from {sources}, with idle power of {idle_watts:.3g} W ({origin}). "
        "An estimate is processor time multiplied by the power of one busy core."
    )
