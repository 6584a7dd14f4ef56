"""`python -m edge_nsvm.benchmarks.jobs DATA`. docs/benchmarks.md has the method."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from edge_nsvm.benchmarks.conditions import CONDITIONS
from edge_nsvm.benchmarks.jobs.classify import conditions, days, few_labels, halves
from edge_nsvm.benchmarks.jobs.count import count
from edge_nsvm.benchmarks.jobs.inspect import inspect
from edge_nsvm.benchmarks.jobs.user import METHODS, OURS, Bench, Figures
from edge_nsvm.benchmarks.peers import MOBILENET_V1, MOBILENET_V2
from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.cli import run_command
from edge_nsvm.common.files import write_atomically

PHOTO_SETS = ("scene15", "trashnet", "fmd")
VARIANTS: dict[str, Callable[[Bench, Path], Figures]] = {
    "`--profile fast`": lambda b, data: halves(b, data, "--profile", "fast"),
    "`--profile tiny`": lambda b, data: halves(b, data, "--profile", "tiny"),
    "MobileNetV2 as `--backbone`": lambda b, data: halves(
        b, data, "--backbone", b.networks / MOBILENET_V2
    ),
    "10 labels a class": few_labels,
    "10 labels a class, MobileNetV1 as `--teacher`": lambda b, data: few_labels(
        b, data, b.networks / MOBILENET_V1
    ),
}


@dataclass(frozen=True)
class Job:
    folder: str
    measure: Callable[[Bench, Path], Figures]
    variant: str = ""
    methods: Sequence[str] = METHODS

    @property
    def name(self) -> str:
        return f"`{self.folder}`{', ' * bool(self.variant)}{self.variant}"


SECTIONS = {
    "Classifying: right, wrong and the worst trial, in per cent": (
        {"right": ".1f", "wrong": ".1f", "worst": ".1f"},
        [
            *(Job(f"parking/{lot}", days) for lot in ("pucpr", "ufpr05")),
            *(Job(name, halves) for name in ("digits", "meters", "more-meters", "neu")),
            *(Job(name, conditions) for name in PHOTO_SETS),
            *(Job(name, v, title, [OURS]) for title, v in VARIANTS.items() for name in PHOTO_SETS),
        ],
    ),
    f"Points lost to {', '.join(CONDITIONS)}": (
        dict.fromkeys(CONDITIONS, ".0f"),
        [Job(name, conditions) for name in PHOTO_SETS],
    ),
    "Counting: the mean error of the count, its bias, and the commonest class's F1": (
        {"error": ".1f", "bias": "+.1f", "f1": ".2f"},
        [
            Job("mall", count),
            Job("mall", partial(count, photos=20), "20 frames"),
            *(Job(name, count) for name in ("cells", "marrow", "vgg-cells", "adipocytes")),
        ],
    ),
    "Inspecting: AUROC, faults caught and false alarms, in per cent": (
        {"auroc": ".1f", "caught": ".0f", "alarms": ".1f"},
        [
            job
            for name in (
                *(f"inspection/{n}" for n in ("bottle", "kolektor", "tile")),
                "screw",
                "elpv",
            )
            for job in (
                Job(name, inspect),
                Job(name, partial(inspect, given=5), "5 bad photos", [OURS]),
            )
        ],
    ),
}


def page(found: Mapping[str, Mapping[str, Figures]]) -> Iterator[str]:
    yield "[The method](../benchmarks.md#accuracy) says what each set and peer is.\n"
    for title, (formats, jobs) in SECTIONS.items():
        rows = []
        for job in (job for job in jobs if job.name in found):
            figures = [found[job.name].get(method, {}) for method in METHODS]
            cells = [
                ", ".join(f"{f[k]:{to}}" for k, to in formats.items() if k in f) for f in figures
            ]
            rows.append([job.name, *cells])
        yield f"## {title}\n\n{table(('Job', *METHODS), rows)}\n"


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
@click.option("--only", multiple=True, help="Measure only the jobs whose names hold this text.")
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/jobs.md")
def main(data: Sequence[Path], only: Sequence[str], methods: Sequence[str], output: Path) -> None:
    """Measure the jobs whose sets are in the DATA folders. The other figures are kept."""

    def find(folder: str) -> Path | None:
        return next((root.resolve() / folder for root in data if (root / folder).exists()), None)

    store = output.with_suffix(".json")
    found = json.loads(store.read_bytes()) if store.exists() else {}
    for name, job in {job.name: job for _, jobs in SECTIONS.values() for job in jobs}.items():
        if (folder := find(job.folder)) and any(text in name for text in only or [""]):
            for method in (each for each in job.methods if each in methods):
                with tempfile.TemporaryDirectory() as scratch:
                    bench = Bench(method, find("tflite") or Path("tflite"), Path(scratch))
                    figures = {k: round(v, 3) for k, v in job.measure(bench, folder).items()}
                click.echo(f"{name}, {method}: {figures}", err=True)
                found.setdefault(name, {})[method] = figures
                write_atomically(store, f"{json.dumps(found, indent=1)}\n".encode())
    write_report(output, "Every job", "jobs DATA", "\n".join(page(found)))


if __name__ == "__main__":
    run_command(main)
