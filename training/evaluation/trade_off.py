"""What a class's precision gains, and its recall loses, as its threshold rises."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from edge_nsvm.training.evaluation.findings import Cell, Table

THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Point:
    """None stands for a share of nothing."""

    threshold: float
    precision: float | None
    recall: float | None
    in_use: bool


TradeOffs = Mapping[str, tuple[Point, ...]]


def trade_offs(
    answers: Iterable[tuple[str, float, bool]],
    truths: Mapping[str, int],
    thresholds: Mapping[str, float],
) -> TradeOffs:
    """`answers` are those given without thresholds: the class, the confidence, and if it is right.

    `truths` counts what there was to find of each class. `thresholds` are those in use.
    """
    by_class: dict[str, list[tuple[float, bool]]] = {name: [] for name in truths}
    for name, confidence, right in answers:
        by_class[name].append((confidence, right))

    def point(name: str, threshold: float) -> Point:
        kept = [right for confidence, right in by_class[name] if confidence >= threshold]
        return Point(
            threshold,
            sum(kept) / len(kept) if kept else None,
            sum(kept) / truths[name] if truths[name] else None,
            threshold == thresholds.get(name, 0),
        )

    steps = sorted({*THRESHOLDS, *thresholds.values()})
    return {name: tuple(point(name, threshold) for threshold in steps) for name in truths}


def trade_off_table(by_class: TradeOffs, first: str = "0") -> Table:
    """`first` heads the column in which no threshold is set."""
    headings = [f"{point.threshold:g}" for point in next(iter(by_class.values()))]
    return Table(
        "Precision/recall in percent, by the class's --threshold",
        "Each cell gives a class's precision (blue) and recall (orange) when less confident "
        "answers are withheld. A threshold that you set is outlined.",
        ["Class", first, *headings[1:]],
        [(name, list(map(_cell, points))) for name, points in by_class.items()],
    )


def _cell(point: Point) -> Cell:
    """Rounded down, so that 100 means no mistake at all."""
    shares = point.precision, point.recall
    text = "/".join("-" if s is None else str(math.floor(100 * s + 1e-9)) for s in shares)
    is_set = point.in_use and point.threshold
    return Cell(text, tuple(share or 0 for share in shares), "bars in-use" if is_set else "bars")
