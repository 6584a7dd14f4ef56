"""The plots. Each writes a PNG into the output folder, and returns the Markdown that shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from edge_nsvm.benchmarks.reproduce.data import DataSet
from edge_nsvm.benchmarks.reproduce.scores import Scores
from edge_nsvm.benchmarks.reproduce.study import Study
from edge_nsvm.common.files import replacing
from edge_nsvm.training.estimators.lanes import Array


@dataclass(frozen=True)
class Point:
    scores: Scores
    time_ms: float
    size_bytes: int


@dataclass(frozen=True)
class Panel:
    """Named curves over one x axis."""

    title: str
    x_label: str
    y_label: str
    x: Array
    curves: Mapping[str, Array]
    y_scale: str = "linear"


def accuracy_against_time(study: Study, points: Mapping[str, Point]) -> str:
    figure = Figure((7, 4.2), layout="constrained")
    axes, largest = figure.subplots(), max(point.size_bytes for point in points.values())
    has_accuracy = all(point.scores.accuracy for point in points.values())
    for name, point in points.items():
        place = point.time_ms, (has_accuracy and point.scores.accuracy) or point.scores.mean_ap
        axes.scatter(*place, s=3000 * point.size_bytes / largest, alpha=0.5)
        label = f"{name}\n{point.size_bytes / 1e6:.1f} MB"
        axes.annotate(label, place, (0, -8), textcoords="offset points", ha="center", va="top")
    axes.set(xscale="log", xlabel="Scoring, ms an image (area: model size)")
    axes.set(ylabel="Mean class accuracy, %" if has_accuracy else "mAP, %")
    axes.margins(0.25)
    return _save(study, figure, "accuracy-time", "Accuracy against scoring time")


def ap_per_class(study: Study, data: DataSet, scores: Mapping[str, Scores]) -> str:
    places, width = np.arange(len(data.test.classes)), 0.8 / len(scores)
    figure = Figure((max(8, 0.5 * len(places)), 3.8), layout="constrained")
    axes = figure.subplots()
    for index, (name, each) in enumerate(scores.items()):
        axes.bar(places - 0.4 + index * width, each.ap, width, align="edge", label=name)
    axes.set_xticks(places, data.test.classes, rotation=45, ha="right", parse_math=False)
    axes.set(ylabel="AP, %")
    figure.legend(loc="outside upper center", ncols=len(scores), frameon=False)
    return _save(study, figure, f"ap-{data.name}", f"AP per class on {data.title}")


def curves(study: Study, name: str, caption: str, grid: Sequence[Sequence[Panel]]) -> str:
    figure = Figure((4 * len(grid[0]), 3 * len(grid)), layout="constrained")
    places = figure.subplots(len(grid), len(grid[0]), squeeze=False).flat
    for axes, panel in zip(places, (panel for row in grid for panel in row), strict=True):
        for label, values in panel.curves.items():
            axes.plot(panel.x[: len(values)], values, label=label)
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        axes.set_yscale(panel.y_scale)
        axes.legend(fontsize="small", frameon=False)
    return _save(study, figure, name, caption)


def _save(study: Study, figure: Figure, name: str, caption: str) -> str:
    with replacing(study.output / f"{name}.png") as draft:
        figure.savefig(draft, format="png", dpi=90)
    return f"![{caption}]({name}.png)"
