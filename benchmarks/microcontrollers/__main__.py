"""Counts the instructions of `tiny` on emulated microcontrollers, and writes the results page."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.microcontrollers.emulation import (
    CMAKE_FLAGS,
    CORES,
    STAGES,
    Firmware,
    Job,
    Outcome,
    to_rgb565,
)
from edge_nsvm.benchmarks.result_page import table
from edge_nsvm.cli import run_command
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.microcontrollers.footprint import FrameLayout, kib
from edge_nsvm.devices.programs import run_program
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.export.c import export_c
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from edge_nsvm.training.data.folders import read_classes

SIDE, FRAMES = 96, 12
_BUILDS = [(core, CMAKE_FLAGS) for core in CORES] + [("Cortex-M4", ("-Os",))]
_PATH = click.Path(path_type=Path)


def mobilenet_multiply_adds(side: int, classes: int, width: float = 0.25) -> int:
    """Of MobileNetV1 on a colour picture: a 3 × 3 convolution, 13 separable ones and a head."""
    layers = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5]
    side, channels = -(-side // 2), int(32 * width)
    total = side**2 * 9 * 3 * channels
    for outputs, stride in [*layers, (1024, 2), (1024, 1)]:
        side = -(-side // stride)
        total += side**2 * channels * (9 + int(outputs * width))
        channels = int(outputs * width)
    return total + channels * classes


@click.command()
@click.argument("data", type=_PATH)
@click.option("-m", "--model", "model_path", type=_PATH, help="[default: train `tiny` on DATA]")
@click.option("-o", "--output", type=_PATH, default="docs/results/microcontrollers.md")
def main(data: Path, model_path: Path | None, output: Path) -> None:
    """DATA has a train and a test part, such as TrashNet's six classes. Nothing is timed."""
    if model_path:
        model = load_model(model_path)
    else:
        model = train(data, profile="tiny", progress=progress_bar).model
    paths = read_classes(data, "test").paths
    photos = [read_image(paths[len(paths) * i // FRAMES]) for i in range(FRAMES)]
    frames = [
        cv2.resize(photo, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype("u1")
        for photo in photos
    ]
    with tempfile.TemporaryDirectory() as folder:
        page = _page(model, data.name, frames, Path(folder))
    write_atomically(output, page.encode())
    click.echo(page)


def _page(model: Model, data_name: str, frames: Sequence[Pixels], folder: Path) -> str:
    export_c(model, folder / "library", size=(SIDE, SIDE))
    totals, stages = [], []
    for index, (core, flags) in enumerate(_BUILDS):
        firmware = Firmware.build(folder / "library", CORES[core], folder / str(index), flags)
        for kernels, kind in enumerate(CORES[core].kernels):
            if kind == "dsp":  # It differs from plain C only for counters and inspectors.
                continue
            packed, plain = _run(firmware, model, frames, kernels)
            ram = max(each.arena_bytes + each.stack_bytes for each in packed + plain)
            name = (core, flags[0], f"`{kind}`")
            counts = (f"{_mean(each, STAGES) / 1e6:.2f}" for each in (packed, plain))
            totals.append([*name, *counts, kib(firmware.flash_bytes()), kib(ram)])
            if flags == CMAKE_FLAGS:
                stages.append(
                    [f"{core}, `{kind}`", *(f"{_mean(packed, [s]) / 1e3:,.0f}" for s in STAGES)]
                )
    compiler = run_program("arm-none-eabi-gcc", "-dumpversion").decode().strip()
    qemu = run_program("qemu-system-arm", "--version").decode().split()[3]
    header = ("Core", "Build", "Kernels", "RGB565, millions", "RGB, millions", "Flash", "RAM")
    mobilenet = mobilenet_multiply_adds(SIDE, len(model.classes)) / 1e6
    return f"""# Microcontrollers

Written by `python -m edge_nsvm.benchmarks.microcontrollers DATA`, with GCC {compiler}, picolibc and
QEMU {qemu}. The model is `{model.profile}` with {len(model.classes)} classes, and the frames are \
{FRAMES} test photos of `{data_name}`
at {SIDE}×{SIDE}. Every histogram was equal to Python's.

**The counts are emulated instructions, not cycles or times.** They are the mean for a frame, from
its pixels to the verdict, without the view. A real core takes more than one cycle for loads,
divisions and most Helium instructions, and may wait for its flash.

{table(header, totals)}

Flash is the whole test program: the model, the engine, what it takes of libc, and the start-up
code. RAM is the arena and the deepest stack, beside the frame. `-O2` is what the library's CMake
and PlatformIO files set, and `-Os` is what the Arduino IDE usually does. The M0+ and the RV32IMAC,
which is the ESP32-C6's instruction set, have no floating point. The M0+'s code ran on QEMU's M3.

For scale, MobileNetV1 0.25 takes {mobilenet:.2f} million multiply-adds at {SIDE}×{SIDE}, by the \
sizes of its layers. An
M4 does two at most in an instruction, so it needs {mobilenet / 2:.2f} million instructions before \
any load or store.

## By stage

Thousands of instructions for an RGB565 frame.

{table(("Core", *STAGES), stages)}
"""


def _run(
    firmware: Firmware, model: Model, frames: Sequence[Pixels], kernels: int
) -> tuple[list[Outcome], list[Outcome]]:
    """The frames as RGB565, and as RGB."""
    inputs = [("rgb565_be", *to_rgb565(frame)) for frame in frames]
    inputs += [("rgb", frame[..., ::-1].tobytes(), frame) for frame in frames]
    outcomes = firmware.run(
        [
            Job(FrameLayout(SIDE, SIDE, name), content, kernels=kernels)
            for name, content, _ in inputs
        ]
    )
    extractor = Extractor(model.features, model.head.vocabulary, start_workers(), view=model.view)
    for outcome, (_, _, pixels) in zip(outcomes, inputs, strict=True):
        if not outcome.has(extractor.extract(pixels)):
            raise EdgeNsvmError(f"the {outcome.kernels} kernels' histogram is not Python's")
    return outcomes[: len(frames)], outcomes[len(frames) :]


def _mean(outcomes: Sequence[Outcome], stages: Sequence[str]) -> float:
    return float(np.mean([sum(each.instructions[s] for s in stages) for each in outcomes]))


if __name__ == "__main__":
    run_command(main)
