"""The figures of an evaluation. Their names are the keys of `evaluate --json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from edge_nsvm.training.evaluation import metrics
from edge_nsvm.training.evaluation.trade_off import TradeOffs, trade_offs
from edge_nsvm.training.tasks.classify.evaluation.outcomes import Outcomes


@dataclass(frozen=True)
class ClassSummary:
    """None stands for a share of nothing: no photo was of the class, or none was called it."""

    photos: int
    average_precision: float | None
    precision: float | None
    recall: float | None
    right_share: float | None
    wrong_share: float | None
    unknown_share: float | None


@dataclass(frozen=True)
class Summary:
    """Over the photos of taught classes. Shares run from 0 to 1.

    Right, wrong and unknown go by the label that `run` gives, and the rest by the nearest class.
    """

    photos: int
    right_share: float
    wrong_share: float
    mean_class_accuracy: float
    accuracy: float
    mean_average_precision: float
    expected_calibration_error: float
    unknown_share: float
    backbone_share: float | None
    """None where no backbone ran."""
    mean_time_ms: float
    mean_energy_mj: float
    energy_source: str
    classes: tuple[str, ...]
    per_class: Mapping[str, ClassSummary]
    confusion: list[list[int]]
    """A row per true class and a column per nearest class, both in the order of `classes`."""
    calibration: tuple[metrics.CalibrationBin, ...]
    untaught_classes: tuple[str, ...]
    untaught_photos: int
    untaught_unknown_share: float | None
    skipped: tuple[str, ...]
    withheld_share: float = 0.0
    """The part of `unknown_share` that is due to thresholds alone."""
    trade_off: TradeOffs = field(default_factory=dict)
    """Of the labels as `run` gives them, and over the photos of untaught classes too."""


def summarise(outcomes: Outcomes) -> Summary:
    classes, taught, untaught = outcomes.classes, outcomes.taught, outcomes.untaught
    results = [outcome.result for outcome in taught]
    labels = np.array([classes.index(outcome.truth) for outcome in taught])
    predicted = np.array([classes.index(result.nearest) for result in results])
    confidence, correct = [result.confidence for result in results], labels == predicted
    unknown = np.array([result.unknown for result in results])
    verdicts = correct & ~unknown, ~correct & ~unknown, unknown

    per_class = {}
    for index, name in enumerate(classes):
        relevant, called = labels == index, predicted == index
        scores = [result.scores[name] for result in results]
        per_class[name] = ClassSummary(
            int(relevant.sum()),
            metrics.average_precision(relevant, scores) if relevant.any() else None,
            float(correct[called].mean()) if called.any() else None,
            *(float(v[relevant].mean()) if relevant.any() else None for v in (correct, *verdicts)),
        )
    precisions = [each.average_precision for each in per_class.values()]
    answers = [
        (each.result.nearest, each.result.confidence, each.correct)
        for each in (*taught, *untaught)
        if each.withheld or not each.result.unknown
    ]
    truths = {name: each.photos for name, each in per_class.items()}
    return Summary(
        photos=len(taught),
        right_share=float(verdicts[0].mean()),
        wrong_share=float(verdicts[1].mean()),
        mean_class_accuracy=metrics.mean_class_accuracy(labels, predicted),
        accuracy=float(correct.mean()),
        mean_average_precision=fmean(each for each in precisions if each is not None),
        expected_calibration_error=metrics.expected_calibration_error(confidence, correct),
        unknown_share=float(unknown.mean()),
        backbone_share=fmean("backbone" in result.time_ms for result in results) or None,
        mean_time_ms=fmean(result.time_ms["total"] for result in results),
        mean_energy_mj=fmean(outcome.spent.energy_mj for outcome in taught),
        # `estimated` sorts first: a mean with one estimate in it is not a measurement.
        energy_source=min(outcome.spent.source for outcome in taught),
        classes=classes,
        per_class=per_class,
        confusion=metrics.confusion_matrix(labels, predicted, len(classes)).tolist(),
        calibration=metrics.calibration_bins(confidence, correct),
        untaught_classes=tuple(dict.fromkeys(outcome.truth for outcome in untaught)),
        untaught_photos=len(untaught),
        untaught_unknown_share=fmean(o.result.unknown for o in untaught) if untaught else None,
        skipped=tuple(str(path) for path in outcomes.skipped),
        withheld_share=fmean(outcome.withheld for outcome in taught),
        trade_off=trade_offs(answers, truths, outcomes.thresholds),
    )
