"""`edge-nsvm export bundle` and `edge-nsvm export image`."""

import shlex
import signal
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from edge_nsvm.cli.options import model_option
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.devices.releases import RELEASES
from edge_nsvm.devices.wheels import releases_option
from edge_nsvm.export.bundle import Deployment, export_bundle
from edge_nsvm.export.bundle.archive import FOLDER
from edge_nsvm.export.bundle.deployment import DEFAULT_CONFIG, TAUGHT_CONFIG
from edge_nsvm.export.image import export_image
from edge_nsvm.export.image.imager import manifest_path

_PATH = click.Path(path_type=Path)

_OPTIONS = (
    model_option,
    click.option(
        "--no-model",
        is_flag=True,
        help="For a device that is taught from a phone. Without --config, a bundle then updates "
        "only the program.",
    ),
    click.option(
        "--device",
        type=click.Choice(list(BOARDS)),
        default="pi-zero-2w",
        show_default=True,
        help="The board. What fits a smaller one runs on the larger ones too.",
    ),
    click.option("--config", type=_PATH, help="A TOML file of `run` options for the service."),
    click.option(
        "--zones",
        type=_PATH,
        help="A zones file for the service. The models that it names go along.",
    ),
    click.option(
        "--wheels",
        type=click.Path(path_type=Path, exists=True, file_okay=False),
        help="A folder with edge-nsvm's aarch64 wheels, to use instead of cross-building them.",
    ),
)


def _deploying(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of a `Deployment`, and calls it with that."""

    @wraps(command)
    def deploy(
        model_path: Path, no_model: bool, device: str, config: Path | None, **rest: Any
    ) -> None:
        # By default these signals would end the process with gigabytes of drafts left behind.
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda received, _: sys.exit(128 + received))
        model, usual = (None, TAUGHT_CONFIG) if no_model else (model_path, DEFAULT_CONFIG)
        wheels, zones = rest.pop("wheels"), rest.pop("zones")
        command(Deployment(model, BOARDS[device], config or usual, wheels, zones), **rest)

    for option in reversed(_OPTIONS):
        option(deploy)
    return deploy


@click.command()
@_deploying
@releases_option
@click.option("-o", "--output", type=_PATH, help="[default: edge-nsvm-DEVICE.tar]")
def bundle(deployment: Deployment, release_names: tuple[str, ...], output: Path | None) -> None:
    """Write an archive that installs the model as a service on a Raspberry Pi, offline."""
    output = output or Path(f"edge-nsvm-{deployment.board.name}.tar")
    releases = [RELEASES[name] for name in dict.fromkeys(release_names)]
    export_bundle(deployment, output, releases, progress_bar)
    click.echo(f"Wrote {output}. Copy it to the Pi, and there run:")
    click.echo(f"  tar xf {shlex.quote(output.name)} && sudo {FOLDER}/install.sh")


@click.command()
@click.option("--base", type=_PATH, required=True, help="64-bit Raspberry Pi OS: .img or .img.xz.")
@_deploying
@click.option("-o", "--output", type=_PATH, help="[default: edge-nsvm-DEVICE.img]")
def image(deployment: Deployment, base: Path, output: Path | None) -> None:
    """Write an SD card image that classifies from its first boot."""
    output = output or Path(f"edge-nsvm-{deployment.board.name}.img")
    link = export_image(deployment, base, output, progress_bar)
    click.echo(f"Wrote {output}. Flash it, connect the camera and switch on.")
    click.echo(f"To set a user or Wi-Fi, open {manifest_path(output)} in Raspberry Pi Imager 2.")
    if link:
        click.echo(f"Then open {link} on a phone, with the Pi's name if you changed it.")
