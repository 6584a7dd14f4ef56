"""`edge-nsvm train` and `edge-nsvm demo`."""

import logging
from pathlib import Path
from time import perf_counter
from typing import Any

import click
from click.core import ParameterSource as Source

from edge_nsvm import training
from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import EdgeNsvmError, OptionError
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.microcontrollers.boards import MICROCONTROLLERS
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.models.tasks import DEFAULT_TASK, TASKS
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.demo import run_demo
from edge_nsvm.training.microcontroller import describe_fit
from edge_nsvm.training.tasks import find_task
from edge_nsvm.training.timing import FRAME_SIZE, frame_time_ms, sample_frames

_log = logging.getLogger(__name__)
_PATH = click.Path(path_type=Path)


def _crop(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, width, height = map(float, text.split(","))
    except ValueError:
        raise EdgeNsvmError(f"'{text}' is not four shares, such as 0.25,0,0.5,1") from None
    return left, top, width, height


def _task_flags() -> list[click.Parameter]:
    return list({flag.name: flag for task in TASKS for flag in find_task(task).FLAGS}.values())


@click.command(params=_task_flags())
@click.argument("data", type=_PATH)
@click.option("-o", "--output", type=_PATH, default=DEFAULT_MODEL, show_default=True)
@click.option(
    "--task",
    type=click.Choice(list(TASKS)),
    default=DEFAULT_TASK,
    show_default=True,
    help="Name the whole picture, find and count marked objects, or find defects.",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="The same seed gives the same model."
)
@click.option(
    "--rotate",
    type=click.Choice(["0", "90", "180", "270"]),
    default="0",
    help="Turn every photo and frame clockwise.",
)
@click.option("--flip", is_flag=True, help="Then mirror it.")
@click.option(
    "--crop",
    type=_crop,
    default="0,0,1,1",
    metavar="L,T,W,H",
    help="Then look at this part, in shares from 0 to 1.",
)
@click.option(
    "--device",
    type=click.Choice([*BOARDS, *MICROCONTROLLERS]),
    help="A Raspberry Pi, to estimate a budget's time for. Or a microcontroller, to choose the "
    "most accurate size that fits its flash and RAM.",
)
@click.option(
    "--like",
    type=_PATH,
    metavar="MODEL",
    help="Keep that model's size, kernel, backbone and share of false alarms.",
)
def train(
    data: Path,
    output: Path,
    rotate: str,
    flip: bool,
    crop: tuple[float, float, float, float],
    **options: Any,
) -> None:
    """Learn the classes in DATA: a folder of photos for each, a downloaded set or its archive.

    With --task locate, DATA holds photos and their boxes, points or masks. With --task anomaly, it
    holds photos of good parts.
    """
    start, view = perf_counter(), View(crop, int(rotate), flip)
    source = click.get_current_context().get_parameter_source
    given = {name: value for name, value in options.items() if source(name) != Source.DEFAULT}
    _warn_of_dropped_view(output, view)
    try:
        trained = training.train(data, output=output, view=view, progress=progress_bar, **given)
    except OptionError as error:
        raise click.UsageError(str(error)) from error
    seconds, model = perf_counter() - start, trained.model
    click.echo("\n".join(trained.summary))
    click.echo(
        f"Wrote {output} after {seconds:.1f} s: {output.stat().st_size / 1e6:.2f} MB, "
        f"{frame_time_ms(model, sample_frames(trained)):.2f} ms per "
        f"{FRAME_SIZE[0]}×{FRAME_SIZE[1]} frame (measured here, one thread"
        f"{', backbone included' if model.head.backbone else ''})"
    )
    if chip := MICROCONTROLLERS.get(options["device"]):
        click.echo(describe_fit(chip, model, output))


train.params.sort(key=lambda option: option in _task_flags())


@click.command()
@click.option("-o", "--output", type=_PATH, help="Keep the model in this file.")
def demo(output: Path | None) -> None:
    """Train on three textures and classify unseen parts of them. Needs no camera."""
    shown = run_demo(progress_bar)
    if output:
        save_model(shown.trained.model, output)
    click.echo("\n".join(shown.trained.summary))
    click.echo(f"\n{'truth':<8}{'label':<8}{'confidence':>10}{'time':>10}")
    for truth, result in shown.answers:
        answer = f"{result.label or '?':<8}{result.confidence:>10.0%}"
        click.echo(f"{truth:<8}{answer}{result.time_ms['total']:>7.2f} ms")
    right = sum(truth == result.label for truth, result in shown.answers)
    click.echo(f"\n{right} of {len(shown.answers)} right, on pixels that training never saw.")
    click.echo("Next, with a folder of photos per class: edge-nsvm train photos/")


def _warn_of_dropped_view(output: Path, view: View) -> None:
    """If the model in `output` has a rotation, mirroring or crop that `view` lacks."""
    try:
        old = load_model(output).view
    except EdgeNsvmError:
        return
    flags = [
        flag
        for flag, was, now, default in (
            (f"--rotate {old.rotation}", old.rotation, view.rotation, 0),
            ("--flip", old.flip, view.flip, False),
            (f"--crop {','.join(f'{n:g}' for n in old.crop)}", old.crop, view.crop, View().crop),
        )
        if was != default and now == default
    ]
    if flags:
        _log.warning(
            "Warning: %s was trained with %s, and the model that replaces it is not. "
            "To keep that view, train again with those options.",
            output,
            " ".join(flags),
        )
