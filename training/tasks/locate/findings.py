"""Evaluating a locating model: precision, recall, F1 and the error of the count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from types import SimpleNamespace

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.result import Detection
from edge_nsvm.pictures.frames import Pixels, View, place_in_view
from edge_nsvm.pictures.heatmap import draw_ring
from edge_nsvm.pictures.zones import steadied, unmoved
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.evaluation.findings import (
    Cell,
    Figure,
    Findings,
    Gallery,
    Headline,
    Table,
    bar,
    on_duplicates,
)
from edge_nsvm.training.evaluation.looking import Look, look_at, on_view
from edge_nsvm.training.evaluation.trade_off import THRESHOLDS, trade_off_table, trade_offs
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.locate.matching import Matches, match

_FALSE, _MISSED = (0, 110, 255), (255, 110, 0)


@dataclass(frozen=True)
class Tally:
    objects: int
    found: int
    right: int
    precision: float
    recall: float
    f1: float
    count_error: float
    """The mean, over photos, of how far the count is off."""
    count_bias: float
    """The same with its sign: above 0, the model counts too many."""


def tally(photos: Sequence[Matches], label: str | None = None) -> Tally:
    """Of one class, or of all together."""
    counts = [
        [sum(label in (None, each.label) for each in part) for part in (m.right, m.false, m.missed)]
        for m in photos
    ]
    right, false, missed = map(sum, zip(*counts, strict=True))
    unlisted = [m.unlisted[label] if label else m.unlisted.total() for m in photos]
    errors = [own[1] + more - own[2] for own, more in zip(counts, unlisted, strict=True)]
    found, objects = right + false, right + missed
    shares = right / max(found, 1), right / max(objects, 1), 2 * right / max(found + objects, 1)
    return Tally(objects, found, right, *shares, fmean(map(abs, errors)), fmean(errors))


def evaluate(data: Path, classifier: Classifier, progress: Progress = silent) -> Findings:
    model, marked = classifier.model, read_marked(data, "test", known=classifier.model.counted)
    photos = Photos([each.path for each in marked], View(levels=model.view.levels), progress)

    # A threshold takes the place of the trained one, so the lowest finds what any other would.
    lowest = min([THRESHOLDS[1], *classifier.thresholds.values()])
    lenient = Classifier(
        model, thresholds=dict.fromkeys(model.counted, lowest), judge_blank=classifier.judge_blank
    )
    trained, unfiltered = classifier.without_thresholds(), {}

    def look(tool: None, index: int, pixels: Pixels) -> tuple[Look, Pixels]:
        found = look_at(classifier, pixels)
        unfiltered[index] = [look_at(each, pixels).result.objects for each in (trained, lenient)]
        return found, fingerprint(model.view.apply(steadied(pixels, found.pose)))

    seen = photos.map("Evaluating", lambda: None, look)
    matches, untaught = {}, Counter[str]()
    answers: tuple[list[tuple[str, float, bool]], ...] = [], []
    for index, ((result, pose, _), _) in seen.items():
        marks = [_unmoved(mark, pose).seen_through(model.view) for mark in marked[index].marks]
        marks = [mark for mark in marks if mark.is_inside]
        untaught.update(mark.label for mark in marks if mark.label not in model.counted)
        marks = [mark for mark in marks if mark.label in model.counted]
        unlisted = Counter(result.counts) - Counter(each.label for each in result.objects)
        found = match([_in_view(each, model.view, pose) for each in result.objects], marks)
        matches[index] = replace(found, unlisted=unlisted)
        for own, objects in zip(answers, unfiltered[index], strict=True):
            finds = match([_in_view(each, model.view, pose) for each in objects], marks)
            own += [(each.label, each.confidence, True) for each in finds.right]
            own += [(each.label, each.confidence, False) for each in finds.false]

    every = list(matches.values())
    total, per_class = tally(every), {name: tally(every, name) for name in model.counted}
    lacking = ", ".join(f"{count:,} of '{name}'" for name, count in untaught.most_common())
    if untaught and not total.objects:
        raise EdgeNsvmError(
            f"{data}: no mark is of a class that the model counts ({', '.join(model.counted)}). "
            f"There are {lacking}"
        )
    mean_f1 = fmean([each.f1 for each in per_class.values() if each.objects] or [0])
    empty = [each for each in every if not (each.right or each.missed)]
    alarms = sum(bool(each.false) for each in empty)
    time_ms = median(each.result.time_ms["total"] for each, _ in seen.values())
    fields = {
        "task": model.task,
        "photos": len(seen),
        **asdict(total),
        "mean_f1": mean_f1,
        "per_class": {name: asdict(each) for name, each in per_class.items()},
        "empty_photos": len(empty),
        "empty_photos_with_finds": alarms,
        "untaught_marks": dict(untaught),
        "time_ms": time_ms,
        "skipped": [str(photos.paths[index]) for index in sorted(photos.unreadable)],
    }
    headlines = [
        ("F1", f"{total.f1:.2f}", f"on {total.objects:,} objects in {len(seen):,} photos"),
        ("Precision", f"{total.precision:.1%}", f"of {total.found:,} finds were right"),
        ("Recall", f"{total.recall:.1%}", "of the objects were found"),
        (
            "Count error",
            f"{total.count_error:.2f}",
            f"a photo, with a bias of {total.count_bias:+.2f}",
        ),
        *([("False alarms", str(alarms), f"of {len(empty)} empty photos")] if empty else []),
        ("Time", f"{time_ms:.2f} ms", "a photo, the median here"),
    ]
    if untaught:
        note = f"marks are in none of these figures, as the model lacks their class: {lacking}"
        headlines.insert(1, ("Left out", f"{untaught.total():,}", note))
    rows = [
        (
            name,
            [
                Cell(str(t.objects)),
                *map(bar, (t.precision, t.recall, t.f1)),
                Cell(f"{t.count_error:.2f}"),
                Cell(f"{t.count_bias:+.2f}"),
            ],
        )
        for name, t in per_class.items()
    ]
    advice = on_duplicates([each for _, each in seen.values()], model)
    advice += on_view(each.lost for each, _ in seen.values())
    if not total.objects:
        advice.append("No object of a taught class is marked here, so every find counts as false.")
    elif total.precision < min(total.recall, 0.8):
        advice.append(
            "An object that nobody marked counts as a false find. The pictures of --report "
            "show whether these are such objects."
        )
    wrong = sorted(matches.items(), key=lambda item: -len(item[1].false) - len(item[1].missed))
    figures = [
        Figure(marked[index].path, _caption(each), partial(_draw, each), seen[index][0].pose)
        for index, each in wrong
        if each.false or each.missed
    ]
    note = "A blue box was missed, an orange cross is a false find, and a white ring is right."
    truths = {name: each.objects for name, each in per_class.items()}
    usual, others = (trade_offs(each, truths, classifier.thresholds) for each in answers)
    trade_off = {name: (usual[name][0], *others[name][1:]) for name in truths}
    headings = "Class", "Objects", "Precision", "Recall", "F1", "Count error", "Bias"
    return Findings(
        SimpleNamespace(**fields, trade_off=trade_off),
        [Headline(*each) for each in headlines],
        [Table("By class", "", headings, rows), trade_off_table(trade_off, "trained")],
        advice,
        [Gallery("Misses and false finds", note, figures)],
    )


def _unmoved(mark: Mark, pose: ViewPose | None) -> Mark:
    if pose is None:
        return mark
    corners = unmoved([(mark.left, mark.top), (mark.right, mark.bottom)], pose)
    xs, ys = zip(*corners, strict=True)
    return Mark.around(mark.label, xs, ys, mark.optional)


def _in_view(found: Detection, view: View, pose: ViewPose | None) -> Detection:
    x, y = unmoved([(found.x, found.y)], pose)[0] if pose else (found.x, found.y)
    x, y = place_in_view(x, y, view)
    return replace(found, x=x, y=y)


def _caption(matches: Matches) -> str:
    def listed(labels: list[str]) -> str:
        return ", ".join(f"{labels.count(name)} {name}" for name in sorted(set(labels))) or "none"

    missed, false = [each.label for each in matches.missed], [each.label for each in matches.false]
    return f"Missed: {listed(missed)}. False: {listed(false)}. Right: {len(matches.right)}."


def _draw(matches: Matches, photo: Pixels, picture: Pixels) -> list[Pixels]:
    def at(x: float, y: float, shift: int = 0) -> tuple[int, int]:
        return round(x * picture.shape[1]) + shift, round(y * picture.shape[0]) + shift

    for each in matches.right:
        draw_ring(picture, each.x, each.y)
    for mark in matches.missed:
        pad = 8 * mark.is_point
        cv2.rectangle(
            picture, at(mark.left, mark.top, -pad), at(mark.right, mark.bottom, pad), _MISSED, 2
        )
    for each in matches.false:
        cv2.drawMarker(picture, at(each.x, each.y), _FALSE, cv2.MARKER_TILTED_CROSS, 14, 3)
    return [picture]
