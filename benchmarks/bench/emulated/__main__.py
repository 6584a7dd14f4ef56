"""Counts our profiles and the MobileNets as each board's CPU, and writes the boards' report."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from edge_nsvm import __version__
from edge_nsvm.benchmarks.bench.emulated.counting import RELEASE, Subject, count
from edge_nsvm.benchmarks.bench.emulated.figures import (
    BALANCED,
    NCNN_V2,
    PLAIN_C,
    Counts,
    board_figures,
)
from edge_nsvm.benchmarks.bench.emulated.ncnn_mobilenet import NCNN, write_network
from edge_nsvm.benchmarks.bench.energy import Battery
from edge_nsvm.benchmarks.bench.page import write_report
from edge_nsvm.benchmarks.bench.report import TOTAL, Run
from edge_nsvm.benchmarks.bench.subjects import read_frames
from edge_nsvm.benchmarks.bench.tables import markdown
from edge_nsvm.benchmarks.peers import MOBILENET_V2, MOBILENETS
from edge_nsvm.cli import run_command
from edge_nsvm.common.boards import BOARDS, Board
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.cost.cores import CORES
from edge_nsvm.devices.cost.estimate import time_range_ms, write_coefficients
from edge_nsvm.devices.programs import run_program
from edge_nsvm.devices.source import copy_source, find_source
from edge_nsvm.devices.sysroot import ARM64
from edge_nsvm.devices.wheels import build_wheel
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.tasks.classify.trainer import train

_PHOTOS_PER_CLASS = 30
_PROFILES = (BALANCED, "fast")
_FRAMES = 4
_NOTES = (
    "Nothing here was measured on a board, except the published times that check the method.",
    f"Counts are of the whole Python call on one thread, resizing included, for 640×480 BGR frames "
    f"made from TrashNet's test photos: the mean of {_FRAMES} frames for our profiles, and one for "
    f"the others. The models know TrashNet's 6 classes from {_PHOTOS_PER_CLASS} photos each. "
    "Plain C is the same wheel built with -fno-tree-vectorize and run with the `c` kernels.",
    "The uint8 networks gain nothing from the Pi 5's dot product under LiteRT, so an int8 "
    "conversion of them would run faster there than these do.",
    "A time's low end keeps the pipeline's busiest unit always busy, and hides every cache miss. "
    "Its high end is llvm-mca's simulation of each block, with every first-level miss waited for, "
    "every last-level miss fetched at memory's rate, and the scattered ones waited for too.",
    "Energy is that time multiplied by a quarter of the board's published power above idle at full "
    "load. The range is the time's alone: the watts have errors of their own.",
    "The check applies the same method to MobileNetV2, against the times in ncnn's benchmark "
    "README and XNNPACK's README. Those came from other builds. For 4 threads it divides by 4.",
    Battery().note,
)


def _few_photos(folder: Path) -> Dataset:
    whole = read_classes(folder, "train")
    kept = [
        index
        for label in range(len(whole.classes))
        for index in [i for i, each in enumerate(whole.labels) if each == label][:_PHOTOS_PER_CLASS]
    ]
    paths, labels = tuple(whole.paths[i] for i in kept), tuple(whole.labels[i] for i in kept)
    return replace(whole, paths=paths, labels=labels)


def _subjects(data: Path, models: Mapping[str, Model], folder: Path) -> dict[str, Subject]:
    copy_source(find_source(), source := folder / "source")
    for module in source.rglob("*.pyx"):
        if module.name != "_engine.pyx":  # No frame runs the others, and they are slow to build.
            module.unlink()
    wheel, subjects = build_wheel(RELEASE, source), {}
    for profile, model in models.items():
        save_model(model, folder / profile)
        subjects[profile] = Subject("edge-nsvm", folder / profile, wheel, warm_up=9)
    scalar_wheel = build_wheel(RELEASE, source, ["-fno-tree-vectorize"])
    subjects[PLAIN_C] = replace(subjects[BALANCED], wheel=scalar_wheel, kernels="c", warm_up=1)
    for name, file in MOBILENETS.items():
        numbers = "int8" if file == MOBILENET_V2 else "uint8"
        subjects[f"LiteRT {numbers} {name}"] = Subject("LiteRT", data / "tflite" / file, wheel)
    write_network(folder / "network.param")
    return {**subjects, NCNN_V2: Subject("ncnn", folder / "network.param", wheel)}


def _count_all(subjects: Mapping[str, Subject], cpu: str, frames: Sequence[Pixels]) -> Counts:
    counts = {}
    for done, (name, subject) in enumerate(subjects.items(), 1):
        counts[name] = count(subject, cpu, frames if name in _PROFILES else frames[:1])
        progress_bar(f"Counting as {cpu}", done, len(subjects))
    return counts


def _fast_settings(model: Model) -> FastSettings:
    assert isinstance(model.features, FastSettings)
    return model.features


def _run(board: Board, counts: Counts, fast: Model) -> Run:
    core = CORES[board.cpu]
    scaled = time_range_ms(_fast_settings(fast), len(fast.classes), board)
    counted = counts["fast"][TOTAL].cost.range_ms(board.clock_ghz)
    errors = " and ".join(f"{s / c - 1:+.0%}" for s, c in zip(scaled, counted, strict=True))
    peers = [pin for pin in (*RELEASE.pins["tflite"], NCNN) if "litert" in pin or "ncnn" in pin]
    details = {
        "Emulated CPU": f"{board.cpu} at {board.clock_ghz} GHz",
        "Kernels": board.kernels,
        "llvm-mca 16 model": core.pipeline,
        "Data caches": f"{core.first_kib} KiB, {core.last_kib} KiB",
        "Assumed memory": f"{core.memory_ns} ns, {core.memory_gb_per_s} GB/s",
        "Published power": f"{board.idle_watts} W idle, {board.load_watts} W loaded",
        "`fast` scaled from `balanced`: error at each end": errors,
        "edge-nsvm": __version__,
        "GCC": run_program(f"{ARM64.triplet}-gcc", "-dumpfullversion").decode().strip(),
        "QEMU": run_program(ARM64.qemu, "--version").decode().split()[2],
        "Python": RELEASE.python,
        **dict(pin.partition("==")[::2] for pin in peers),
    }
    return Run(board.title, details, tuple(board_figures(board, counts)), _NOTES)


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/arm")
def main(data: Path, output: Path) -> None:
    """Write the boards' report, and the coefficients of `train --time-budget --device`.

    DATA holds trashnet/ and tflite/.
    """
    photos = _few_photos(data / "trashnet")
    models = {name: train(photos, profile=name).model for name in _PROFILES}
    frames = read_frames(data / "trashnet/test", _FRAMES)
    with tempfile.TemporaryDirectory() as scratch:
        subjects = _subjects(data, models, Path(scratch))
        counts = {cpu: _count_all(subjects, cpu, frames) for cpu in CORES}
    costs = {cpu: {k: v.cost for k, v in counts[cpu][BALANCED].items()} for cpu in CORES}
    write_coefficients(_fast_settings(models[BALANCED]), len(photos.classes), costs)
    runs = [_run(board, counts[board.cpu], models["fast"]) for board in BOARDS.values()]
    write_report(runs, output)
    title = "# Raspberry Pi boards: emulated counts and estimated costs"
    origin = "Written by `python -m edge_nsvm.benchmarks.bench.emulated DATA`."
    write_atomically(
        output.with_suffix(".md"), f"{title}\n\n{origin}\n\n{markdown(runs)}\n".encode()
    )


if __name__ == "__main__":
    run_command(main)
