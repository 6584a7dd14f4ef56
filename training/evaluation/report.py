"""Findings as one HTML page that needs no other file and runs no script."""

import base64
import hashlib
import os
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm import __version__
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.templates import render
from edge_nsvm.models.file import model_bytes
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.pictures.zones import steadied
from edge_nsvm.training.evaluation.findings import Figure, Findings

_PICTURED = 500
"""Of each gallery. Further photos are only named, so that a phone can still open the file."""
_LARGE_SIDE, _SMALL_SIDE = 400, 128


def write_report(findings: Findings, model: Model, data: Path, path: Path) -> None:
    shown = [figure.path for gallery in findings.galleries for figure in gallery.figures]
    # An archive's photos lie in a temporary folder.
    outside = [photo.absolute().parent.parent for photo in shown if not photo.is_relative_to(data)]
    root = os.path.commonpath(outside) if outside else data

    def pictures(figure: Figure, drawn: bool) -> list[str]:
        photo = steadied(read_image(figure.path, levels=model.view.levels), figure.pose)
        small = _thumbnail(model.view.apply(photo), _LARGE_SIDE if drawn else _SMALL_SIDE)
        return list(map(_data_url, figure.draw(photo, small) if drawn else [small]))

    page = render(
        Path(__file__).parent / "assets" / "report.html",
        findings=findings,
        data=data,
        model=model,
        # It tells retrainings apart.
        digest=hashlib.sha256(model_bytes(model)).hexdigest()[:12],
        now=f"{datetime.now().astimezone():%Y-%m-%d at %H:%M %Z}",
        version=__version__,
        pictures=pictures,
        pictured=_PICTURED,
        name=lambda figure: os.path.relpath(figure.path, root),
    )
    write_atomically(path, page.encode(errors="replace"))


def _thumbnail(pixels: Pixels, longest: int) -> Pixels:
    scale = longest / max(pixels.shape[:2])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _data_url(pixels: Pixels) -> str:
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
