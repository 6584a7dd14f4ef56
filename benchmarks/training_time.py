"""How long `edge-nsvm train` takes, from the command's start to its end, on all cores."""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import click

from edge_nsvm.benchmarks.result_page import write_report
from edge_nsvm.benchmarks.subsets import first_photos
from edge_nsvm.cli import run_command
from edge_nsvm.training.datasets.folders import Dataset, read_classes


def _seconds(dataset: Dataset) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for path, label in zip(dataset.paths, dataset.labels, strict=True):
            link = Path(folder, dataset.classes[label], path.name)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(path.resolve())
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
    jobs = {
        "FMD, 5 classes × 30": first_photos(materials, 30, 5),
        "Scene-15, 15 classes × 10": first_photos(scenes, 10),
        "Scene-15, 15 classes × 100": scenes,
    }
    seconds = [_seconds(dataset) for dataset in jobs.values()]
    rows = "".join(f"| {name} | {spent:.1f} |\n" for name, spent in zip(jobs, seconds, strict=True))
    body = (
        f"The `balanced` profile, start-up and validation included.\n\n"
        f"| Photos | Seconds |\n|---|---|\n{rows}\n"
        f"Ten times the photos take {seconds[2] / seconds[1]:.1f} times as long.\n"
    )
    write_report(output, "Training time", "training_time DATA", body)


if __name__ == "__main__":
    run_command(main)
