"""`edge-nsvm bench`."""

import logging
import math
from pathlib import Path
from typing import Any

import click

from edge_nsvm.benchmarks.bench.energy import Battery
from edge_nsvm.benchmarks.bench.measure import Plan, measure
from edge_nsvm.benchmarks.bench.page import report_paths, write_report
from edge_nsvm.benchmarks.bench.report import merge, to_json
from edge_nsvm.benchmarks.bench.tables import markdown
from edge_nsvm.cli.options import json_option, model_option
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import progress_bar

_log = logging.getLogger(__name__)
_PATH = click.Path(path_type=Path)


class _Amount(click.FloatRange):
    """Click's ranges let NaN through."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        amount = float(super().convert(value, param, ctx))
        return self.fail("it must be a number", param, ctx) if math.isnan(amount) else amount


@click.command(context_settings={"show_default": True})
@click.argument("reports", nargs=-1, type=_PATH)
@model_option
@click.option("--peer", "peers", type=_PATH, multiple=True, help="Measure this .tflite model too.")
@click.option("--photos", type=_PATH, help="Make the frames from this folder, not from noise.")
@click.option(
    "--video", type=_PATH, help="Measure whole runs on this, not on a clip of the frames."
)
@click.option(
    "--seconds", type=_Amount(0.01, 600), default=Plan.seconds, help="Of each measurement."
)
@click.option(
    "--rate",
    type=_Amount(1e-6, 1e4),
    default=Battery.frames_per_s,
    help="Frames per second, for battery life.",
)
@click.option(
    "--battery-wh", type=_Amount(0.01, 1e6), default=Battery.capacity_wh, help="Its capacity."
)
@click.option("--idle-watts", type=_Amount(0.001, 1e4), help="Idle power, where there is no meter.")
@click.option("--name", help="This machine's name in the report.")
@click.option("--merge", "merging", is_flag=True, help="Measure nothing; compare the REPORTS.")
@click.option(
    "-o",
    "--output",
    type=_PATH,
    metavar="NAME",
    help="Write NAME.json and NAME.html.  [default: bench, or comparison with --merge]",
)
@json_option
def bench(
    reports: tuple[Path, ...],
    model_path: Path,
    peers: tuple[Path, ...],
    photos: Path | None,
    video: Path | None,
    seconds: float,
    rate: float,
    battery_wh: float,
    idle_watts: float | None,
    name: str | None,
    merging: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Measure a model's time, memory and energy on this machine, or merge JSON REPORTS."""
    if merging != bool(reports):
        raise click.UsageError("--merge and REPORTS go together. A model is given with -m.")
    output = output or Path("comparison" if merging else "bench")
    if output.is_dir():
        output /= "comparison" if merging else "bench"
    if not output.parent.is_dir():
        raise EdgeNsvmError(f"{output.parent}: there is no such folder")
    battery = Battery(rate, battery_wh)
    plan = Plan(model_path, peers, photos, seconds, battery, idle_watts, name, video)
    runs = merge(reports) if merging else [measure(plan, progress_bar)]
    click.echo(to_json(runs) if as_json else markdown(runs))
    write_report(runs, output)
    _log.info("Wrote %s and %s", *report_paths(output))
