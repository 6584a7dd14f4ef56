"""An evaluation as one HTML page that needs no other file and runs no script."""

import base64
import hashlib
from collections.abc import Iterable
from datetime import datetime
from html import escape
from pathlib import Path
from string import Template

import cv2
import numpy as np

from edge_nsvm import __version__
from edge_nsvm.common.files import write_atomically
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import model_bytes
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.heatmap import overlay
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.evaluation import charts, trade_off
from edge_nsvm.training.evaluation.evaluation import Evaluation
from edge_nsvm.training.evaluation.outcomes import Outcome
from edge_nsvm.training.evaluation.text import headlines

_EXPLAINED = 12
_PICTURED = 500
"""Of each list. Further photos are only named, so that a phone can still open the file."""
_LARGE_SIDE, _SMALL_SIDE = 320, 128


def write_report(
    evaluation: Evaluation, classifier: Classifier, path: Path, model_path: Path | None = None
) -> None:
    summary, outcomes = evaluation.summary, evaluation.outcomes
    notes = [*evaluation.advice, *(f"Could not be read: {name}" for name in summary.skipped)]

    def gallery(photos: Iterable[Outcome]) -> str:
        return _gallery(photos, classifier, evaluation.data)

    template = Template((Path(__file__).parent / "assets" / "report.html").read_text("utf-8"))
    page = template.substitute(
        data=escape(as_text(str(evaluation.data))),
        about=escape(describe_run(classifier.model, model_path)),
        headlines="".join(
            f"<div><dt>{name}</dt><dd><b>{value}</b>{escape(remark)}</dd></div>"
            for name, value, remark in headlines(summary, evaluation.has_backbone)
        ),
        advice="".join(f"<li>{escape(note)}</li>" for note in notes or ["Nothing stands out."]),
        confusion=charts.confusion_table(summary),
        classes=charts.class_table(summary),
        calibration=charts.calibration_plot(summary.calibration),
        trade_off=trade_off.section(summary.trade_off),
        mistakes=gallery(o for o in outcomes.taught if not o.correct),
        rejected=gallery(o for o in outcomes.taught if o.correct and o.result.unknown),
        accepted=gallery(o for o in outcomes.untaught if not o.result.unknown)
        if outcomes.untaught
        else "<p>Not tested. Add a folder of such photos under any new name.</p>",
    )
    write_atomically(path, page.encode())


def describe_run(model: Model, model_path: Path | None) -> str:
    """Which model a report is of, and when it was made. The digest tells retrainings apart."""
    name = f" {as_text(str(model_path))}" if model_path else ""
    content = model_path.read_bytes() if model_path else model_bytes(model)
    learned = f"{len(model.classes)} classes from {sum(model.photo_counts):,} photos"
    if model.counted:  # A photo counts once for each class in it.
        learned = f"to locate {', '.join(model.counted)}"
    elif model.task == "anomaly":
        learned = f"from {model.photo_counts[0]:,} good photos"
    return (
        f"The model{name} (SHA-256 {hashlib.sha256(content).hexdigest()[:12]}…) has the "
        f"{model.profile} profile, and learned {learned}. Evaluated on "
        f"{datetime.now().astimezone():%Y-%m-%d at %H:%M %Z} by edge-nsvm {__version__}."
    )


def _gallery(photos: Iterable[Outcome], classifier: Classifier, data: Path) -> str:
    """Every one, the most confident first."""
    ranked = sorted(photos, key=lambda outcome: -outcome.result.confidence)
    if not ranked:
        return "<p>None.</p>"
    large, small, named = ranked[:_EXPLAINED], ranked[_EXPLAINED:_PICTURED], ranked[_PICTURED:]

    def figure(outcome: Outcome, explained: bool) -> str:
        pictures = _pictures(outcome.path, classifier, explained)
        return f"<figure>{pictures}<figcaption>{_caption(outcome, data)}</figcaption></figure>"

    return (
        f"<p>{len(ranked):,} in all, the most confident first.</p>"
        f'<div class="mistakes">{"".join(figure(outcome, True) for outcome in large)}</div>'
        f'<div class="others">{"".join(figure(outcome, False) for outcome in small)}</div>'
        f"<ul>{''.join(f'<li>{_caption(outcome, data)}</li>' for outcome in named)}</ul>"
    )


def _caption(outcome: Outcome, data: Path) -> str:
    result, path = outcome.result, outcome.path
    name = path.relative_to(data) if path.is_relative_to(data) else Path(*path.parts[-2:])
    taken = "" if outcome.correct else f" taken for <b>{escape(result.nearest)}</b>"
    return (
        f"<b>{escape(outcome.truth)}</b>{taken}, "
        f"{result.confidence:.0%} confident{', but reported unknown' if result.unknown else ''}"
        f"<small>{escape(as_text(str(name)))}</small>"
    )


def _pictures(path: Path, classifier: Classifier, explained: bool) -> str:
    pixels = read_image(path, levels=classifier.model.view.levels)
    side = _LARGE_SIDE if explained else _SMALL_SIDE
    picture = thumbnail(classifier.model.view.apply(pixels), side)
    if not explained:
        return image_tag(picture, "The photo")
    # On grey, so that an orange or a blue object is not read as evidence.
    grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
    heat = overlay(grey, classifier.explain(pixels))
    return image_tag(picture, "The photo") + image_tag(heat, "Its evidence")


def thumbnail(pixels: Pixels, longest: int) -> Pixels:
    scale = longest / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def image_tag(pixels: Pixels, description: str) -> str:
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    return (
        f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
    )
