"""`edge-nsvm export bundle` and `edge-nsvm export image`."""

import shlex
import signal
import sys
from dataclasses import replace
from pathlib import Path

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

_device_option = click.option(
    "--device",
    type=click.Choice(list(BOARDS)),
    default="pi-zero-2w",
    show_default=True,
    help="The board. What fits a smaller one runs on the larger ones too.",
)
_no_model_option = click.option(
    "--no-model",
    is_flag=True,
    help="For a device that is taught from a phone. Without --config, a bundle then updates only "
    "the program.",
)
_config_option = click.option(
    "--config", type=_PATH, help="A TOML file of `run` options for the service."
)
_zones_option = click.option(
    "--zones", type=_PATH, help="A zones file for the service. The models that it names go along."
)
_wheels_option = click.option(
    "--wheels",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="A folder with edge-nsvm's aarch64 wheels, to use instead of cross-building them.",
)


@click.command()
@model_option
@_no_model_option
@_device_option
@_config_option
@_zones_option
@releases_option
@_wheels_option
@click.option("-o", "--output", type=_PATH, help="[default: edge-nsvm-DEVICE.tar]")
def bundle(
    model_path: Path,
    no_model: bool,
    device: str,
    config: Path | None,
    zones: Path | None,
    release_names: tuple[str, ...],
    wheels: Path | None,
    output: Path | None,
) -> None:
    """Write an archive that installs the model as a service on a Raspberry Pi, offline."""
    _clean_up_when_terminated()
    output = output or Path(f"edge-nsvm-{device}.tar")
    releases = [RELEASES[name] for name in dict.fromkeys(release_names)]
    export_bundle(
        _deployment(None if no_model else model_path, device, config, zones, wheels),
        output,
        releases,
        progress_bar,
    )
    click.echo(f"Wrote {output}. Copy it to the Pi, and there run:")
    click.echo(f"  tar xf {shlex.quote(output.name)} && sudo {FOLDER}/install.sh")


@click.command()
@click.option("--base", type=_PATH, required=True, help="64-bit Raspberry Pi OS: .img or .img.xz.")
@model_option
@_no_model_option
@_device_option
@_config_option
@_zones_option
@_wheels_option
@click.option("-o", "--output", type=_PATH, help="[default: edge-nsvm-DEVICE.img]")
def image(
    base: Path,
    model_path: Path,
    no_model: bool,
    device: str,
    config: Path | None,
    zones: Path | None,
    wheels: Path | None,
    output: Path | None,
) -> None:
    """Write an SD card image that classifies from its first boot."""
    _clean_up_when_terminated()
    output = output or Path(f"edge-nsvm-{device}.img")
    link = export_image(
        _deployment(None if no_model else model_path, device, config, zones, wheels),
        base,
        output,
        progress_bar,
    )
    click.echo(f"Wrote {output}. Flash it, connect the camera and switch on.")
    click.echo(f"To set a user or Wi-Fi, open {manifest_path(output)} in Raspberry Pi Imager 2.")
    if link:
        click.echo(f"Then open {link} on a phone, with the Pi's name if you changed it.")


def _deployment(
    model: Path | None, device: str, config: Path | None, zones: Path | None, wheels: Path | None
) -> Deployment:
    deployment = Deployment(model, BOARDS[device], wheels=wheels, zones=zones)
    return replace(deployment, config=config or (DEFAULT_CONFIG if model else TAUGHT_CONFIG))


def _clean_up_when_terminated() -> None:
    """By default these signals would end the process with gigabytes of drafts left behind."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
