"""The flags of `edge-nsvm train` that are the classifier's own."""

import re
from pathlib import Path

import click

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import parse_size
from edge_nsvm.models.machine import KERNELS
from edge_nsvm.training.distil.networks import DEFAULT_TEACHER
from edge_nsvm.training.tasks.classify.profiles import PROFILE_NAMES

_PATH = click.Path(path_type=Path)


def _milliseconds(text: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(ms|s)?\s*", text, re.IGNORECASE)
    if not match:
        raise EdgeNsvmError(f"'{text}' is not a time. Write it as 5ms")
    return float(match[1]) * (1000 if match[2] in ("s", "S") else 1)


FLAGS = (
    click.Option(
        ["--profile"], type=click.Choice(PROFILE_NAMES), help="[default: by the photos' size]"
    ),
    click.Option(["--any-angle"], is_flag=True, help="The things may lie turned by any angle."),
    click.Option(
        ["--time-budget"],
        type=_milliseconds,
        metavar="TIME",
        help="Choose the most accurate size that takes at most this a frame, such as 5ms.",
    ),
    click.Option(
        ["--memory-budget"],
        type=parse_size,
        metavar="SIZE",
        help="And that runs in this much memory, such as 64M.",
    ),
    click.Option(
        ["--backbone"], type=_PATH, help="A .tflite network whose features join the words."
    ),
    click.Option(
        ["--cascade"], is_flag=True, help="Run the backbone only where the words are unsure."
    ),
    click.Option(["--kernel"], type=click.Choice(KERNELS), default=KERNELS[0], show_default=True),
    click.Option(
        ["--unlabelled"],
        type=_PATH,
        multiple=True,
        help="Also learn from this folder or video, which has no labels. May be repeated.",
    ),
    click.Option(
        ["--teacher"],
        metavar="NAME|FILE",
        help="The network to learn from: a .tflite file, or a Hugging Face model's name or "
        f"folder.  [default with --unlabelled: {DEFAULT_TEACHER}]",
    ),
    click.Option(["--zones"], type=_PATH, help="Cut the unlabelled footage into these zones."),
)
