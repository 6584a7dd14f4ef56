"""What `edge-nsvm train` does with `--unlabelled`, `--teacher` and `--zones`."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import click

from edge_nsvm.common.progress import progress_bar
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.distil.footage import find_footage, sample_footage
from edge_nsvm.training.distil.networks import DEFAULT_TEACHER, open_teacher
from edge_nsvm.training.distil.report import Taught
from edge_nsvm.training.distil.student import add_teacher
from edge_nsvm.training.tasks.classify.solver import Solver
from edge_nsvm.training.tasks.classify.trainer import Trained
from edge_nsvm.zones import read_zones

Command = TypeVar("Command", bound=Callable[..., Any])

_PATH = click.Path(path_type=Path)


def teacher_options(command: Command) -> Command:
    for option in (
        click.option("--zones", type=_PATH, help="Cut the unlabelled footage into these zones."),
        click.option(
            "--teacher",
            metavar="NAME|FILE",
            help="The network to learn from: a .tflite file, or a Hugging Face model's name or "
            f"folder.  [default with --unlabelled: {DEFAULT_TEACHER}]",
        ),
        click.option(
            "--unlabelled",
            type=_PATH,
            multiple=True,
            help="Also learn from this folder or video, which has no labels. May be repeated.",
        ),
    ):
        command = option(command)
    return command


def prepare_teaching(
    unlabelled: Sequence[Path], name: str | None, zones: Path | None, output: Path, solver: Solver
) -> Callable[[Trained], Taught] | None:
    """Check all the inputs before any training. A budget may call the result for several sizes."""
    if zones and not unlabelled:
        raise click.UsageError("--zones needs --unlabelled. To cut labelled photos, use `cut`")
    if name is None and not unlabelled:
        return None
    footage, every = find_footage(unlabelled), read_zones(zones) if zones else ()
    # A zone that has a model of its own shows other things.
    own = [zone for zone in every if zone.model and zone.model.resolve() == output.resolve()]
    cuts = own or [zone for zone in every if not zone.model] or every
    teacher = open_teacher(DEFAULT_TEACHER if name is None else name)

    @cache
    def pictures(view: View) -> list[Path]:
        if not unlabelled:
            return []
        return sample_footage(footage, view=view, zones=cuts, progress=progress_bar)

    return lambda trained: add_teacher(
        trained, pictures(trained.model.view), teacher, solver=solver, progress=progress_bar
    )
