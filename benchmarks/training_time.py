"""How long `edge-nsvm train` takes, from the command's start to its end, on all cores."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import click
import numpy as np

from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.benchmarks.sets import link_classes, link_points, subset
from edge_nsvm.cli import run_command
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.data.folders import read_classes

_JOBS = (("fmd", 5, 30), ("scene15", 15, 10), ("scene15", 15, 90))
_MORE = 10


def _seconds(photos: Path, *options: str) -> str:
    """The cache lies beside the photos, so it starts empty."""
    command = [sys.executable, "-m", "edge_nsvm", "train", photos.name, *options]
    environment, start = os.environ | {"EDGE_NSVM_CACHE": "cache"}, perf_counter()
    subprocess.run(command, cwd=photos.parent, env=environment, check=True, capture_output=True)
    return f"{perf_counter() - start:.1f}"


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default="docs/results/training-time.md"
)
def main(data: Path, output: Path) -> None:
    """DATA holds fmd/, scene15/ and mall/."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for job, (name, classes, count) in enumerate(_JOBS):
            every, photos = read_classes(data / name, "train"), Path(scratch, str(job), "photos")
            by_class = (np.flatnonzero(np.equal(every.labels, c)) for c in range(classes))
            in_turn = np.transpose([own[: count + _MORE] for own in by_class]).ravel()
            rows.append([f"`{name}`, {classes} classes × {count}"])
            for part in np.split(in_turn[: classes * count + _MORE], [classes * count]):
                rows[-1].append(_seconds(link_classes(subset(every, part), photos)))
        frames = link_points(read_marked(data / "mall", "train")[:90:3], Path(scratch, "mall"))
        rows.append(["`mall`, a counter of 30 frames", _seconds(frames, "--task", "locate"), ""])
    body = (
        "The defaults, with start-up and validation. The further photos are the next by name.\n\n"
        f"{table(('Photos', 'Seconds', 'Again, with ten more'), rows)}\n"
    )
    write_report(output, "Training time", "training_time DATA", body)


if __name__ == "__main__":
    run_command(main)
