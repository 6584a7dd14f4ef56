"""`edge-nsvm teach`."""

from pathlib import Path
from typing import Any

import click
import cv2

from edge_nsvm.cameras.find import AUTO, find_camera
from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.memory import parse_size
from edge_nsvm.live.job import run_job
from edge_nsvm.live.settings import LOOPBACK, Settings
from edge_nsvm.models.tasks import TASKS
from edge_nsvm.training.tasks.classify.profiles import PROFILE_NAMES

_PATH = click.Path(path_type=Path)
_FPS = 15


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
    flag_value=LOOPBACK,
    metavar="[HOST:]PORT",
    help=f"Where to serve the page. For a phone, give 0.0.0.0:8080.  [default: {LOOPBACK}]",
)
@click.option(
    "--profile", type=click.Choice(PROFILE_NAMES), help="[default: the model's, or by the photos]"
)
@click.option(
    "--doubtful",
    type=_PATH,
    metavar="DIR",
    help="The folder of `run --save-doubtful`, to label its frames.  [default: DATA/.doubtful]",
)
@click.option(
    "--task",
    type=click.Choice(list(TASKS)),
    help="Tell classes apart, locate and count objects, or spot anomalies.  "
    "[default: as last time, or classify]",
)
@click.option(
    "--zones",
    type=_PATH,
    metavar="FILE",
    help="The zones to edit.  [default: as last time, or DATA/zones.toml]",
)
@click.option(
    "--unlabelled",
    type=_PATH,
    multiple=True,
    help="A folder or a video of footage to label on the page. May be repeated.",
)
@click.option(
    "--teacher",
    metavar="NAME|FILE.tflite",
    help="A network that chooses what to ask, and labels the rest at each training.",
)
@click.option("--gather", is_flag=True, help="Gather varied frames also while no page is open.")
@click.option(
    "--disk-cap",
    "disk_cap_bytes",
    type=parse_size,
    default="100M",
    show_default=True,
    metavar="SIZE",
    help="For the gathered frames. 0 gathers none.",
)
def teach(data: Path, camera: str | None, web: str | None, **options: Any) -> None:
    """Take photos into DATA and train on them, from a page in the browser."""
    with needs_extra("web"):
        from edge_nsvm.training.teach.session import Options, Session
        from edge_nsvm.web.address import parse_address

    # OpenCV's threads would only compete with training's own.
    cv2.setNumThreads(0)
    # Mistyped options are refused before any folder is made.
    parse_address(web := web or LOOPBACK)
    if camera and camera != AUTO:
        find_camera(camera)
    # Each frame shows what the model makes of it, so none is gated and nothing is debounced.
    settings = Settings(
        DEFAULT_MODEL,
        camera=camera or AUTO,
        fps=_FPS,
        gate=False,
        debounce_s=0,
        web=web,
        photos=data,
    )
    run_job(settings, Session(data, Options(**options)))
