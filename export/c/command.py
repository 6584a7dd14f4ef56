"""`edge-nsvm export c`."""

from pathlib import Path

import click

from edge_nsvm.cli.options import model_option
from edge_nsvm.devices.microcontrollers.boards import MICROCONTROLLERS
from edge_nsvm.devices.microcontrollers.footprint import (
    BITS_PER_PIXEL,
    ENGINE_FLASH_BYTES,
    STACK_BYTES,
    USUAL_FORMAT,
    kib,
)
from edge_nsvm.export.c.library import export_c
from edge_nsvm.export.options import parse_frame_size

_PATH = click.Path(path_type=Path)


@click.command()
@model_option
@click.option(
    "-o", "--output", type=_PATH, default="edge_nsvm_c", show_default=True, help="The folder."
)
@click.option("--zones", type=_PATH, help="A zones file. Its models and its view go along.")
@click.option(
    "--size",
    metavar="WxH",
    callback=parse_frame_size,
    help="The camera's frame, on which the RAM depends.  [default: the least that suits the model]",
)
@click.option(
    "--format",
    "pixel_format",
    type=click.Choice(list(BITS_PER_PIXEL), case_sensitive=False),
    default=USUAL_FORMAT,
    show_default=True,
    help="And its pixels.",
)
def c(
    model_path: Path,
    output: Path,
    zones: Path | None,
    size: tuple[int, int] | None,
    pixel_format: str,
) -> None:
    """Write the model and the engine as a C library, for a microcontroller or a phone."""
    needs = export_c(model_path, output, zones=zones or (), size=size, format=pixel_format)
    fitting = [name for name, board in MICROCONTROLLERS.items() if board.holds(needs)]
    click.echo(f"Wrote {output}. Its README.md says how to build it.")
    click.echo(
        f"Flash: {kib(needs.flash_bytes)} ({kib(needs.data_bytes)} of model, and up to "
        f"{kib(ENGINE_FLASH_BYTES)} of code on a Cortex-M)"
    )
    click.echo(
        f"RAM: {kib(needs.ram_bytes)} ({kib(needs.arena_bytes)} of arena, "
        f"{kib(needs.state_bytes)} of state, and up to "
        f"{kib(STACK_BYTES)} of stack), beside a {needs.frame} frame of "
        f"{kib(needs.frame.size_bytes)}"
    )
    click.echo(
        f"Of the boards that `train --device` knows, it fits: {', '.join(fitting)}"
        if fitting
        else "That fits none of the boards that `train --device` knows. For one of them, "
        "train again with --device, which picks a working size that fits."
    )
