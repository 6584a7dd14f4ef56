"""How long `edge-nsvm train` takes, from the command's start to its end, on all cores."""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import click
import numpy as np

from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.benchmarks.sets import link_classes, rows_per_class, subset
from edge_nsvm.cli import run_command
from edge_nsvm.training.data.folders import Dataset, read_classes


def _seconds(dataset: Dataset, classes: int, per_class: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        rows = rows_per_class(dataset, per_class)
        link_classes(subset(dataset, rows[np.take(dataset.labels, rows) < classes]), Path(folder))
        command = [sys.executable, "-m", "edge_nsvm", "train", "."]
        start = perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return perf_counter() - start


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default="docs/results/training-time.md"
)
def main(data: Path, output: Path) -> None:
    """DATA holds fmd/ and scene15/."""
    materials, scenes = (read_classes(data / name, "train") for name in ("fmd", "scene15"))
    jobs = (("FMD", materials, 5, 30), ("Scene-15", scenes, 15, 10), ("Scene-15", scenes, 15, 100))
    names = [f"{name}, {classes} classes × {count}" for name, _, classes, count in jobs]
    seconds = [_seconds(*job[1:]) for job in jobs]
    rows = zip(names, map("{:.1f}".format, seconds), strict=True)
    body = (
        "The `balanced` profile, start-up and validation included.\n\n"
        f"{table(('Photos', 'Seconds'), rows)}\n\n"
        f"Ten times the photos take {seconds[2] / seconds[1]:.1f} times as long.\n"
    )
    write_report(output, "Training time", "training_time DATA", body)


if __name__ == "__main__":
    run_command(main)
