"""`edge-nsvm train --task locate` and `--task anomaly`."""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.microcontrollers.boards import Microcontroller
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import TASKS
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.microcontroller import describe_fit, fit_head
from edge_nsvm.training.tasks import anomaly, locate
from edge_nsvm.training.tasks.anomaly.trainer import FALSE_ALARMS
from edge_nsvm.training.tasks.network.model import MAX_SIDE, MIN_SIDE, TrainedHead
from edge_nsvm.training.timing import frame_time_ms

Command = TypeVar("Command", bound=Callable[..., Any])

_OF_EVERY_TASK = ("data", "output", "task", "seed", "rotate", "flip", "crop", "device")
_OWN_OPTIONS = {"size": ("locate", "anomaly"), "false_alarms": ("anomaly",)}


def task_options(command: Command) -> Command:
    options = (
        click.option(
            "--task",
            type=click.Choice(TASKS),
            default=TASKS[0],
            show_default=True,
            help="Name the whole picture, find and count marked objects, or find defects.",
        ),
        click.option(
            "--size",
            type=click.IntRange(MIN_SIDE, MAX_SIDE),
            metavar="PIXELS",
            help="To locate or find defects: work at the area of a square with this side.",
        ),
        click.option(
            "--false-alarms",
            type=_share,
            default=str(FALSE_ALARMS),
            show_default=True,
            metavar="SHARE",
            help="The share of good photos that may be called anomalous.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def check_task_options(task: str) -> None:
    """Refuse an option that was given and would do nothing."""
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        tasks = TASKS if name in _OF_EVERY_TASK else _OWN_OPTIONS.get(name, TASKS[:1])
        if task not in tasks and context.get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} is for --task {' or '.join(tasks)}")


def train_head(
    task: str,
    data: Path,
    output: Path,
    view: View,
    seed: int,
    size: int | None,
    rate: float,
    chip: Microcontroller | None,
) -> None:
    start = perf_counter()
    shared: dict[str, Any] = {"seed": seed, "view": view, "progress": progress_bar}

    def train(side: int | None) -> TrainedHead:
        if task == "locate":
            return locate.train(data, size=side, **shared)
        return anomaly.train(data, size=side, false_alarms=rate, **shared)

    trained = fit_head(chip, train, size) if chip else train(size)
    save_model(trained.model, output)
    click.echo("\n".join(trained.summary))
    seconds, photo = perf_counter() - start, read_image(trained.paths[0])
    click.echo(
        f"Wrote {output} after {seconds:.1f} s: {output.stat().st_size / 1e3:.0f} kB, "
        f"{frame_time_ms(trained.model, [photo]):.2f} ms per {photo.shape[1]}×{photo.shape[0]} "
        "photo (measured here, one thread)"
    )
    if chip:
        click.echo(describe_fit(chip, trained.model, output))


def _share(text: str) -> float:
    """Such as 0.02 or 2%."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
