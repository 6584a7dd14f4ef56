"""An evaluation as one HTML page that needs no other file and runs no script."""

import base64
from html import escape
from pathlib import Path
from string import Template

import cv2
import numpy as np

from edge_nsvm.common.files import write_atomically
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.pictures.folders import as_text
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.heatmap import overlay
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.evaluation import charts
from edge_nsvm.training.evaluation.evaluation import Evaluation
from edge_nsvm.training.evaluation.outcomes import Outcome
from edge_nsvm.training.evaluation.text import headlines

_MOST_MISTAKES = 12
_PICTURE_SIDE = 320


def write_report(evaluation: Evaluation, classifier: Classifier, path: Path) -> None:
    summary = evaluation.summary
    wrong = [outcome for outcome in evaluation.outcomes.taught if not outcome.correct]
    worst = sorted(wrong, key=lambda outcome: -outcome.result.confidence)[:_MOST_MISTAKES]
    notes = [*evaluation.advice, *(f"Could not be read: {name}" for name in summary.skipped)]
    template = Template((Path(__file__).parent / "assets" / "report.html").read_text("utf-8"))
    page = template.substitute(
        data=escape(as_text(str(evaluation.data))),
        headlines="".join(
            f"<div><dt>{name}</dt><dd><b>{value}</b>{escape(remark)}</dd></div>"
            for name, value, remark in headlines(summary, evaluation.has_backbone)
        ),
        advice="".join(f"<li>{escape(note)}</li>" for note in notes or ["Nothing stands out."]),
        confusion=charts.confusion_table(summary),
        classes=charts.class_table(summary),
        calibration=charts.calibration_plot(summary.calibration),
        mistake_count=f"The most confident {len(worst)} of {len(wrong)}." if wrong else "None.",
        mistakes="".join(_mistake(outcome, classifier, evaluation.data) for outcome in worst),
    )
    write_atomically(path, page.encode())


def _mistake(outcome: Outcome, classifier: Classifier, data: Path) -> str:
    pixels, result = read_image(outcome.path, levels=classifier.model.view.levels), outcome.result
    picture = _thumbnail(classifier.model.view.apply(pixels))
    # On grey, so that an orange or a blue object is not read as evidence.
    grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
    heat = overlay(grey, classifier.explain(pixels))
    return (
        f"<figure>{_image(picture, 'The photo')}{_image(heat, 'Its evidence')}<figcaption>"
        f"<b>{escape(outcome.truth)}</b> taken for <b>{escape(result.nearest)}</b>, "
        f"{result.confidence:.0%} confident{', but reported unknown' if result.unknown else ''}"
        f"<small>{escape(as_text(str(outcome.path.relative_to(data))))}</small>"
        "</figcaption></figure>"
    )


def _thumbnail(pixels: Pixels) -> Pixels:
    scale = _PICTURE_SIDE / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _image(pixels: Pixels, description: str) -> str:
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    return (
        f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
    )
