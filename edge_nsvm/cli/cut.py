"""`edge-nsvm cut`."""

from pathlib import Path

import click

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.options import PATH, Number
from edge_nsvm.zones import read_zones
from edge_nsvm.zones.cut import cut as cut_zones


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT...")
@click.option("--zones", "zones_path", type=PATH, required=True, help="The TOML file of zones.")
@click.option("-o", "--output", type=PATH, required=True, help="Gets a folder for each zone.")
@click.option(
    "--fps", type=Number(0, min_open=True), help="Take at most this many frames a second of video."
)
def cut(inputs: tuple[Path, ...], zones_path: Path, output: Path, fps: float | None) -> None:
    """Save each zone's picture from photos or videos, as `run` will see it."""
    zones = read_zones(zones_path)
    if not zones:
        raise EdgeNsvmError(f"{zones_path}: there are no zones to cut")
    done = cut_zones(inputs, zones, output, fps=fps, zones_path=zones_path)
    click.echo(
        f"Wrote {done.pictures} pictures to {output} (zones: {len(zones)}, frames: {done.frames})."
    )
    if done.skipped_files:
        raise EdgeNsvmError(f"{done.skipped_files} of the files could not be read")
