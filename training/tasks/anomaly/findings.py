"""Evaluating an anomaly model: image and pixel AUROC, and the rates at its limit."""

import math
import os
import threading
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.heads.anomaly import ANOMALOUS, GOOD, Inspector
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.pictures.heatmap import overlay
from edge_nsvm.pictures.zones import steadied
from edge_nsvm.training.data.annotations.masks import mask_values
from edge_nsvm.training.duplicates import fingerprint
from edge_nsvm.training.evaluation.findings import (
    Cell,
    Figure,
    Findings,
    Gallery,
    Headline,
    Table,
    on_duplicates,
)
from edge_nsvm.training.evaluation.looking import Look, look_at, on_view
from edge_nsvm.training.evaluation.trade_off import trade_off_table, trade_offs
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.anomaly import scoring
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from edge_nsvm.training.tasks.network.model import CellReader

_MASK = (255, 110, 0)
_BINS = 4096
"""Pixels' scores are counted in these, so that memory does not grow with the photos."""


def auroc(good: ArrayLike, bad: ArrayLike) -> float | None:
    """The chance that a bad one scores above a good one, with a tie as half."""
    values, ranks = np.unique(np.concatenate([good, bad]), return_inverse=True)
    parts = np.split(ranks, [np.size(good)])
    return _auroc_of_counts(*(np.bincount(part, minlength=len(values)) for part in parts))


def evaluate(data: Path, classifier: Classifier, progress: Progress = silent) -> Findings:
    model, parts = classifier.model, read_parts(data, "test")
    head, view = model.head, model.view
    assert isinstance(head, Inspector)
    photos = Photos([*parts.good, *parts.bad], View(levels=view.levels), progress)
    pixel_counts, turn = np.zeros((2, _BINS)), threading.Lock()
    looks: dict[Path, Look] = {}

    def look(reader: CellReader, index: int, pixels: Pixels) -> tuple[float, float, Pixels]:
        result, pose, _ = looks[photos.paths[index]] = look_at(classifier, pixels)
        shown = view.apply(steadied(pixels, pose))
        mask = parts.masks.get(photos.paths[index])
        if mask or (parts.masks and index < len(parts.good)):
            defect = _defect(mask, pixels) if mask else np.zeros(pixels.shape[:2], np.uint8)
            defect = view.apply(steadied(defect, pose))
            keys = _pixel_keys(head, reader, shown, defect, model.features.area)
            with turn:
                pixel_counts[:] += np.bincount(keys.ravel(), minlength=2 * _BINS).reshape(2, -1)
        return result.anomaly or 0.0, result.time_ms["total"], fingerprint(shown)

    side = math.isqrt(model.features.area)
    seen = photos.map("Evaluating", lambda: CellReader(side, head.brightness), look)
    results = {path: each.result for path, each in looks.items()}
    good = {photos.paths[i]: each[0] for i, each in seen.items() if i < len(parts.good)}
    bad = {photos.paths[i]: each[0] for i, each in seen.items() if i >= len(parts.good)}
    raised = {path for path, result in results.items() if result.label == ANOMALOUS}
    alarms = sorted((path for path in good if path in raised), key=lambda path: -good[path])
    missed = sorted((path for path in bad if path not in raised), key=lambda path: bad[path])
    caught = sorted((path for path in bad if path in raised), key=lambda path: bad[path])
    root = os.path.commonpath([path.parent for path in results])
    folder = {p: GOOD if p in good else str(p.parent.relative_to(root)) for p in results}
    folder = {path: path.parent.name if name == "." else name for path, name in folder.items()}
    kinds: dict[str, list[float]] = {}
    for path, score in (good | bad).items():
        kinds.setdefault(folder[path], []).append(score)
    flagged = Counter(folder[path] for path in raised)

    image_auroc = auroc(list(good.values()), list(bad.values()))
    pixel_auroc = _auroc_of_counts(*pixel_counts)
    alarm_rate = len(alarms) / len(good) if good else None
    detection_rate = len(caught) / len(bad) if bad else None
    unknown = sum(result.unknown for result in results.values())
    time_ms = median(each[1] for each in seen.values())
    fields = {
        "task": model.task,
        "photos": len(seen),
        "good_photos": len(good),
        "anomalous_photos": len(bad),
        "image_auroc": image_auroc,
        "pixel_auroc": pixel_auroc,
        "false_alarm_rate": alarm_rate,
        "detection_rate": detection_rate,
        "unknown_photos": unknown,
        "per_folder": {n: {"photos": len(kinds[n]), "flagged": flagged[n]} for n in kinds},
        "time_ms": time_ms,
        "skipped": [str(photos.paths[index]) for index in sorted(photos.unreadable)],
    }
    rates = [
        ("Image AUROC", image_auroc, "how often a bad photo scores above a good one"),
        ("Pixel AUROC", pixel_auroc, "the same for the pixels of the masks"),
        ("False alarms", alarm_rate, f"{len(alarms)} of {len(good)} good photos"),
        ("Defects caught", detection_rate, f"{len(caught)} of {len(bad)} bad photos"),
    ]
    headlines = [(name, f"{rate:.1%}", remark) for name, rate, remark in rates if rate is not None]
    if unknown:
        headlines.append(("Unknown", str(unknown), f"of {len(seen)} photos got no verdict"))
    headlines.append(("Time", f"{time_ms:.2f} ms", "a photo, the median here"))
    rows = [
        (name, [Cell(str(len(s))), Cell(str(flagged[name])), Cell(f"{median(s):.2f}")])
        for name, s in kinds.items()
    ]
    advice = on_duplicates([each[2] for each in seen.values()], model)
    advice += on_view(each.lost for each in looks.values())
    expected = head.false_alarms * len(good)
    if not (good and bad):
        advice.append("An AUROC needs good photos in good/, and bad ones in a folder beside it.")
    if len(alarms) > expected + 2 * math.sqrt(expected) + 1:
        advice.append(
            f"The limit was set for {100 * head.false_alarms:g}% false alarms, so these good "
            "photos differ from those taught. Add them to the good photos, and train again."
        )
    elif len(missed) > 0.2 * len(bad):
        advice.append(
            "To catch more, train with a higher --false-alarms, or crop to the part. Or put "
            "a few of the missed photos in a folder bad/ beside the good ones, and train again."
        )

    def draw(path: Path, photo: Pixels, picture: Pixels) -> list[Pixels]:
        picture = overlay(picture, classifier.explain(photo))
        if mask := parts.masks.get(path):
            marked = view.apply(steadied(_defect(mask, photo), looks[path].pose)).astype(np.float32)
            small = cv2.resize(marked, picture.shape[1::-1], interpolation=cv2.INTER_AREA) > 0
            edges = cv2.findContours(small.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
            cv2.drawContours(picture, edges[0], -1, _MASK, 1)
        return [picture]

    def figure(path: Path, score: float) -> Figure:
        caption = "The view is lost" if looks[path].lost else f"Score {score:.2f}"
        return Figure(path, caption, partial(draw, path), looks[path].pose)

    galleries = [
        Gallery(title, note, [figure(path, score[path]) for path in paths])
        for title, note, paths, score in (
            ("False alarms", "Orange shows where the score is high.", alarms, good),
            ("Missed defects", "They are under the limit. A blue line is the mask.", missed, bad),
            ("Defects caught", "Check that the orange lies on the defect.", caught, bad),
        )
    ]
    answers = [
        (result.nearest, result.confidence, (result.nearest == GOOD) == (path in good))
        for path, result in results.items()
        if not looks[path].lost
    ]
    trade_off = trade_offs(answers, {GOOD: len(good), ANOMALOUS: len(bad)}, classifier.thresholds)
    table = Table("By folder", "", ("Folder", "Photos", "Flagged", "Median score"), rows)
    return Findings(
        SimpleNamespace(**fields, trade_off=trade_off),
        [Headline(*each) for each in headlines],
        [table, trade_off_table(trade_off)],
        advice,
        galleries,
    )


def _defect(mask: Path, photo: Pixels) -> Pixels:
    marked = (mask_values(mask) > 0).astype(np.uint8)
    return np.asarray(
        cv2.resize(marked, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST), np.uint8
    )


def _pixel_keys(
    head: Inspector, reader: CellReader, picture: Pixels, defect: Pixels, area: int
) -> NDArray[np.intp]:
    """The bin of each pixel that the head looks at, and `_BINS` more for those of the defect."""
    cells = reader.read(scoring.aligned(picture, head.alignment, area))
    defect = scoring.aligned(picture, head.alignment, area, defect)
    # The whole map, of which `explain` shows only the peaks.
    excess = (np.pad(scoring.scores(head, cells), 1, "edge") - head.limit) / head.margin
    bins = ((excess / (4 + abs(excess)) + 1) * (_BINS - 1) / 2).astype(np.float32)
    return np.asarray(cv2.resize(bins, defect.shape[::-1]).astype(np.intp) + _BINS * (defect > 0))


def _auroc_of_counts(good: ArrayLike, bad: ArrayLike) -> float | None:
    """From how many of each have each score, in rising order."""
    good, bad = np.asarray(good, np.float64), np.asarray(bad, np.float64)
    pairs = good.sum() * bad.sum()
    return float(bad @ (good.cumsum() - good / 2) / pairs) if pairs else None
