"""Runs the sections, and writes a page for each and an index."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from edge_nsvm.benchmarks.reproduce import accuracy_tables, behaviour, speed_tables
from edge_nsvm.benchmarks.reproduce.data import TITLES
from edge_nsvm.benchmarks.reproduce.study import Sizes, Study
from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.training.estimators.kernels import check_choice

SECTIONS: dict[str, tuple[str, Callable[[Study], Iterator[str]]]] = {
    "channels": ("Feature channels and late fusion", accuracy_tables.channels),
    "kernels": ("Kernels and solvers", accuracy_tables.kernels),
    "features": ("What the fast features cost in accuracy", accuracy_tables.feature_cost),
    "scoring": ("Scoring against explicit feature maps", speed_tables.scoring),
    "evaluation": ("Fast evaluation of an additive SVM", speed_tables.evaluation),
    "training": ("Training additive classifiers", speed_tables.training),
    "behaviour": ("Convergence, loss and learned functions", behaviour.behaviour),
}


def reproduce(study: Study, only: Collection[str] = ()) -> Iterator[Path]:
    """Yield each page once it is written."""
    for name in only:
        check_choice("--only", name, SECTIONS)
    study.output.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for name, (title, section) in SECTIONS.items():
            if name in only or not only:
                yield _write(study, name, title, section(study))
    yield _write(study, "README", "Reproduction results", _index(study))


def _index(study: Study) -> Iterator[str]:
    yield "\n".join(
        f"- [{title}]({name}.md)"
        for name, (title, _) in SECTIONS.items()
        if (study.output / f"{name}.md").exists()
    )
    yield table(
        ("Data set", "Classes", "Training images", "Test images"),
        [
            (data.title, len(data.train.classes), len(data.train.paths), len(data.test.paths))
            for data in study.sets.values()
        ],
    )
    absent = [title for name, title in TITLES.items() if name not in study.sets]
    yield f"Not run, for want of their data: every table on {', '.join([*absent, 'Caltech-101'])}."


def _write(study: Study, name: str, title: str, paragraphs: Iterable[str]) -> Path:
    if study.sizes != Sizes():
        title += " (small version: its figures only show that the command works)"
    path = study.output / f"{name}.md"
    write_report(path, title, "reproduce DATA", "\n\n".join(paragraphs) + "\n")
    return path
