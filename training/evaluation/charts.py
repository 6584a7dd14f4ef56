"""The report's charts, as inline SVG and HTML that its style sheet colours."""

from collections.abc import Sequence
from html import escape

from edge_nsvm.training.evaluation.metrics import CalibrationBin
from edge_nsvm.training.evaluation.summary import Summary
from edge_nsvm.training.evaluation.text import percent

_SIDE = 260
"""Of the calibration plot, in SVG units."""
_MOST_ROOMY_CLASSES = 20


def confusion_table(summary: Summary) -> str:
    """Each cell is shaded by its share of the row."""
    head = "".join(_heading(name, "col") for name in summary.classes)
    rows = []
    for truth, counts in zip(summary.classes, summary.confusion, strict=True):
        total = max(sum(counts), 1)
        cells = "".join(
            f'<td class="{"right" if called == truth else "wrong"}" '
            f'title="{escape(truth)} → {escape(called)}" '
            f'style="--share:{count / total:.2f}">{count}</td>'
            if count
            else "<td></td>"
            for called, count in zip(summary.classes, counts, strict=True)
        )
        rows.append(f"<tr>{_heading(truth, 'row')}{cells}</tr>")
    dense = " dense" if len(rows) > _MOST_ROOMY_CLASSES else ""
    return f'<table class="confusion{dense}"><tr><td></td>{head}</tr>{"".join(rows)}</table>'


def class_table(summary: Summary) -> str:
    titles = ("Class", "Photos", "Precision", "Recall", "Average precision")
    head = "".join(f'<th scope="col">{title}</th>' for title in titles)
    rows = "".join(
        f'<tr><th scope="row">{escape(name)}</th><td>{each.photos}</td>'
        f"{_bar(each.precision)}{_bar(each.recall)}{_bar(each.average_precision)}</tr>"
        for name, each in summary.per_class.items()
    )
    return f'<table class="classes"><tr>{head}</tr>{rows}</table>'


def calibration_plot(bins: Sequence[CalibrationBin]) -> str:
    """Accuracy against confidence. A dot's size grows with its number of photos."""
    marks = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        x, y = _point(tick, tick)
        marks.append(
            f'<path class="grid" d="M{x} 0V{_SIDE}M0 {y}H{_SIDE}"/>'
            f'<text x="{x}" y="{_SIDE + 24}" text-anchor="middle">{tick:.0%}</text>'
            f'<text x="-12" y="{y + 4}" text-anchor="end">{tick:.0%}</text>'
        )
    most = max(each.photos for each in bins)
    for each in bins:
        x, y = _point(each.confidence, each.accuracy)
        marks.append(
            f'<circle cx="{x}" cy="{y}" r="{2 + 8 * (each.photos / most) ** 0.5:.1f}">'
            f"<title>{each.photos} photos: {each.confidence:.0%} confident, "
            f"{each.accuracy:.0%} right</title></circle>"
        )
    return (
        f'<svg class="calibration" viewBox="-66 -16 {_SIDE + 88} {_SIDE + 66}" role="img" '
        f'aria-label="Accuracy against confidence"><path class="ideal" d="M0 {_SIDE}L{_SIDE} 0"/>'
        f'{"".join(marks)}<text x="{_SIDE / 2}" y="{_SIDE + 44}" text-anchor="middle">Confidence'
        f'</text><text transform="rotate(-90)" x="{-_SIDE / 2}" y="-54" text-anchor="middle">'
        "Accuracy</text></svg>"
    )


def _heading(name: str, scope: str) -> str:
    """The style sheet cuts a long name short, so the title holds all of it."""
    return f'<th scope="{scope}" title="{escape(name)}"><span>{escape(name)}</span></th>'


def _point(across: float, up: float) -> tuple[int, int]:
    return round(across * _SIDE), round((1 - up) * _SIDE)


def _bar(share: float | None) -> str:
    return f'<td class="bar" style="--share:{share or 0:.3f}">{percent(share)}</td>'
