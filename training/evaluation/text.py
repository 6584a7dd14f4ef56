"""An evaluation in words and tables, for a terminal. The report shares the wording."""

import textwrap
import unicodedata
from collections.abc import Sequence

from edge_nsvm.power import Spent
from edge_nsvm.training.evaluation import trade_off
from edge_nsvm.training.evaluation.evaluation import Evaluation
from edge_nsvm.training.evaluation.summary import Summary


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def headlines(summary: Summary, has_backbone: bool = False) -> list[tuple[str, str, str]]:
    """Each figure's name, its value and a remark."""
    basis = Spent(summary.mean_energy_mj, summary.energy_source).basis
    lines = [
        ("Mean class accuracy", percent(summary.mean_class_accuracy), "each class counts equally"),
        ("Accuracy", percent(summary.accuracy), f"of {summary.photos} photos"),
        ("Mean average precision", percent(summary.mean_average_precision), "of the ranked scores"),
        ("Calibration error", f"{summary.expected_calibration_error:.3f}", "0 is best"),
        ("Reported unknown", percent(summary.unknown_share), "of photos of taught classes"),
    ]
    if summary.withheld_share:
        remark = "of the photos, counted as unknown"
        lines.append(("Under a threshold", percent(summary.withheld_share), remark))
    if summary.untaught_photos:
        remark = f"of {summary.untaught_photos} photos of other classes"
        lines.append(("Rightly unknown", percent(summary.untaught_unknown_share), remark))
    if has_backbone or summary.backbone_share:
        lines.append(("Backbone ran on", percent(summary.backbone_share or 0), "of the photos"))
    lines.append(("Time per frame", f"{summary.mean_time_ms:.2f} ms", "mean, without decoding"))
    lines.append(("Energy per frame", f"{summary.mean_energy_mj:.2f} mJ", basis))
    if summary.skipped:
        lines.append(("Skipped", str(len(summary.skipped)), "could not be read"))
    return lines


def describe(evaluation: Evaluation) -> str:
    summary = evaluation.summary
    figures = headlines(summary, evaluation.has_backbone)
    aligned = _table([(name, value) for name, value, _ in figures])
    classes = [
        (
            name,
            str(each.photos),
            *map(percent, (each.average_precision, each.precision, each.recall)),
        )
        for name, each in summary.per_class.items()
    ]
    numbers = [str(number) for number in range(1, len(summary.classes) + 1)]
    confusion = [
        (f"{number:>{len(numbers[-1])}}. {name}", *(str(count or ".") for count in row))
        for number, name, row in zip(numbers, summary.classes, summary.confusion, strict=True)
    ]
    blocks = [
        [f"{line}  {remark}" for line, (_, _, remark) in zip(aligned, figures, strict=True)],
        _table([("Class", "Photos", "AP", "Precision", "Recall"), *classes]),
        trade_off_lines(summary.trade_off),
        [
            "Confusion: a row per true class, a column per answer",
            *_table([("", *numbers), *confusion]),
        ],
        [textwrap.fill(f"- {tip}", 100, subsequent_indent="  ") for tip in evaluation.advice],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def trade_off_lines(by_class: trade_off.TradeOffs) -> list[str]:
    return [trade_off.TITLE, *_table(trade_off.rows(by_class))]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column flush left, and the others flush right."""
    first, *others = (max(map(_width, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name + " " * (first - _width(name)), *map(str.rjust, cells, others)])
        for name, *cells in rows
    ]


def _width(text: str) -> int:
    """In a terminal's cells, where `猫` takes two and a combining accent none."""
    visible = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in visible)
