"""What a class's precision gains, and its recall loses, as its threshold rises."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape

THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
TITLE = "Precision/recall in percent, by the class's --threshold"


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


def rows(by_class: TradeOffs) -> list[list[str]]:
    """Under a row of headings. A threshold that was set is in brackets."""

    def cell(point: Point) -> str:
        return f"[{_pair(point)}]" if point.in_use and point.threshold else _pair(point)

    headings = [f"{point.threshold:g}" for point in next(iter(by_class.values()))]
    return [["Class", *headings], *([name, *map(cell, each)] for name, each in by_class.items())]


def section(by_class: TradeOffs) -> str:
    """For a report. Two bars behind each cell show its precision and its recall."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in rows(by_class)[0])
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th>{"".join(map(_bars, points))}</tr>'
        for name, points in by_class.items()
    )
    return (
        '<section id="trade-off"><h2>Precision and recall by threshold</h2><p>Each cell gives a '
        "class's precision (blue) and recall (orange), in percent, when less confident answers "
        "are withheld with <code>--threshold</code>. The threshold in use is outlined.</p>"
        f'<div class="wide"><table class="classes trade-off"><tr>{head}</tr>{body}</table></div>'
        "</section>"
    )


def _bars(point: Point) -> str:
    shares = f"--precision:{point.precision or 0:.3f};--recall:{point.recall or 0:.3f}"
    return f'<td class="{"in-use" * point.in_use}" style="{shares}">{_pair(point)}</td>'


def _pair(point: Point) -> str:
    """Rounded down, so that 100 means no mistake at all."""
    shares = point.precision, point.recall
    return "/".join("-" if s is None else str(math.floor(100 * s + 1e-9)) for s in shares)
