"""A classifier's findings."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm.common.progress import Progress
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.heatmap import overlay
from edge_nsvm.power import Spent
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.evaluation.findings import (
    Cell,
    Figure,
    Findings,
    Gallery,
    Headline,
    Table,
    bar,
    percent,
)
from edge_nsvm.training.evaluation.looking import on_view
from edge_nsvm.training.evaluation.trade_off import trade_off_table
from edge_nsvm.training.tasks.classify.evaluation.advice import advise
from edge_nsvm.training.tasks.classify.evaluation.figures import Summary, summarise
from edge_nsvm.training.tasks.classify.evaluation.outcomes import Outcome, Outcomes, classify_folder
from edge_nsvm.training.tasks.classify.evaluation.small_differences import on_small_differences

_EXPLAINED = 12


def evaluate(data: Path, classifier: Classifier, progress: Progress) -> Findings:
    outcomes, model = classify_folder(data, classifier, progress), classifier.model
    summary, taught = summarise(outcomes), outcomes.taught
    photo_counts = dict(zip(model.classes, model.photo_counts, strict=True))
    labels = [summary.classes.index(each.truth) for each in taught]
    tested = Dataset(summary.classes, tuple(each.path for each in taught), tuple(labels))
    advice = (
        *on_view(each.lost for each in taught),
        *advise(outcomes, summary, photo_counts, model.fingerprints),
        *on_small_differences(tested, summary.confusion, model.view),
    )

    def draw(photo: Pixels, picture: Pixels) -> list[Pixels]:
        # On grey, so that an orange or a blue object is not read as evidence.
        grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
        return [picture, overlay(grey, classifier.explain(photo))]

    def gallery(title: str, photos: Iterable[Outcome]) -> Gallery:
        ranked = sorted(photos, key=lambda each: -each.result.confidence)
        note = "In a heat map, orange spoke for the model's answer and blue against it."
        return Gallery(
            title, note, [Figure(o.path, _caption(o), draw, o.pose) for o in ranked], _EXPLAINED
        )

    galleries = [
        gallery("Wrong", (o for o in taught if not (o.correct or o.result.unknown))),
        gallery("Unknown", (o for o in taught if o.result.unknown)),
    ]
    if outcomes.untaught:
        accepted = (o for o in outcomes.untaught if not o.result.unknown)
        galleries.append(gallery("Photos of untaught classes that were accepted", accepted))
    tables = _classes(summary), trade_off_table(summary.trade_off), confusion_table(outcomes)
    headlines = _headlines(summary, model.head.backbone is not None)
    return Findings(summary, headlines, tables, advice, galleries, summary.calibration)


def _headlines(summary: Summary, has_backbone: bool) -> list[Headline]:
    shares = [
        ("Right", summary.right_share, f"of {summary.photos:,} photos of taught classes"),
        ("Wrong", summary.wrong_share, "were given another class"),
        ("Unknown", summary.unknown_share, "were given none"),
        ("Under a threshold", summary.withheld_share or None, "which count as unknown"),
        (
            "Rightly unknown",
            summary.untaught_unknown_share,
            f"of {summary.untaught_photos:,} photos of other classes",
        ),
        ("Nearest class", summary.mean_class_accuracy, "the mean over classes, were none unknown"),
        ("Mean average precision", summary.mean_average_precision, "of the ranked scores"),
        (
            "Backbone ran on",
            (summary.backbone_share or 0) if has_backbone else None,
            "of the photos",
        ),
    ]
    basis = Spent(summary.mean_energy_mj, summary.energy_source).basis
    return [
        *(Headline(name, percent(s), remark) for name, s, remark in shares if s is not None),
        Headline("Calibration error", f"{summary.expected_calibration_error:.3f}", "0 is best"),
        Headline("Time per frame", f"{summary.mean_time_ms:.2f} ms", "mean, without decoding"),
        Headline("Energy per frame", f"{summary.mean_energy_mj:.2f} mJ", basis),
    ]


def _classes(summary: Summary) -> Table:
    rows = []
    for name, each in summary.per_class.items():
        shares = each.right_share, each.wrong_share, each.unknown_share, each.average_precision
        rows.append((name, [Cell(str(each.photos)), *map(bar, shares)]))
    note = "What became of each class's photos. AP is the average precision of its scores."
    return Table("By class", note, ("Class", "Photos", "Right", "Wrong", "Unknown", "AP"), rows)


def confusion_table(outcomes: Outcomes) -> Table:
    counts = Counter((each.truth, each.result.label) for each in outcomes.taught)
    totals = Counter(each.truth for each in outcomes.taught)

    def cell(truth: str, label: str | None) -> Cell:
        if not (count := counts[truth, label]):
            return Cell("")
        return Cell(str(count), (count / totals[truth],), "right" if label == truth else "wrong")

    classes = outcomes.classes
    return Table(
        "Confusion: a row per true class, a column per answer",
        "Blue is right, and orange is not.",
        ("", *classes, "unknown"),
        [(truth, [cell(truth, label) for label in (*classes, None)]) for truth in classes],
        matrix=True,
    )


def _caption(outcome: Outcome) -> str:
    result = outcome.result
    taken = "nearest to" if result.unknown else "taken for"
    return f"{outcome.truth} {taken} {result.nearest}, {result.confidence:.0%} confident"
