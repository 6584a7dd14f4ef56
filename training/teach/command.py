"""`edge-nsvm teach`."""

from pathlib import Path

import click
import cv2

from edge_nsvm.cameras.find import AUTO
from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.training.profiles import PROFILE_NAMES

_PATH = click.Path(path_type=Path)
_LOOPBACK = "127.0.0.1:8080"


@click.command()
@click.argument("data", type=_PATH)
@click.option(
    "-m",
    "-o",
    "--model",
    "--output",
    "model_path",
    type=_PATH,
    help="The model to start from, if it exists, and to replace at each training.  "
    f"[default: {DEFAULT_MODEL}, or DATA.nsvm if that is another folder's]",
)
@click.option(
    "--camera",
    is_flag=False,
    flag_value=AUTO,
    metavar="[SOURCE]",
    help="As for `run`, but a video file repeats.  [default: the first found]",
)
@click.option(
    "--web",
    is_flag=False,
    flag_value=_LOOPBACK,
    metavar="[HOST:]PORT",
    help=f"Where to serve the page. For a phone, give 0.0.0.0:8080.  [default: {_LOOPBACK}]",
)
@click.option(
    "--profile", type=click.Choice(PROFILE_NAMES), help="[default: the model's, or balanced]"
)
@click.option(
    "--doubtful",
    type=_PATH,
    metavar="DIR",
    help="The folder of `run --save-doubtful`, to label its frames.  [default: DATA/.doubtful]",
)
def teach(
    data: Path,
    model_path: Path | None,
    camera: str | None,
    web: str | None,
    profile: str | None,
    doubtful: Path | None,
) -> None:
    """Take photos into DATA and train on them, from a page in the browser."""
    with needs_extra("web"):
        from edge_nsvm.training.teach.job import run_teaching

    # OpenCV's threads would only compete with training's own.
    cv2.setNumThreads(0)
    run_teaching(data, model_path, camera or AUTO, web or _LOOPBACK, profile, doubtful)
