"""A library with a zone for each kind of model, and what Python says of its frames."""

from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm import Classifier, View, save_model
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import Block
from edge_nsvm.zones import Zone
from tests.engine.random_heads import random_head_model
from tests.engine.random_models import random_model

AWKWARD = ('"); #include </etc/x> */ ??/', "%s%n\\", "été 猫 🐈", "line\nbreak\t\x7f1", "")
WHOLE = ((0, 0), (1, 0), (1, 1), (0, 1))
SLANTED = ((0.1, 0), (0.9, 0.2), (1, 1), (0.05, 0.8))
_BLOCKS = (
    Block("shape", 0.3, rows=3, columns=2),
    Block("contrast", 0.4),
    Block("colour_contrast", 0.3),
    Block("grain", 1.0, rows=2),
)


def zones_of_every_kind(folder):
    """The first two are for the default model. Random weights reach sums that wrap."""
    settings = FastSettings(70 * 70, _BLOCKS, (1000, 600), 2, 40, 2, 26)
    turned = random_model(settings, len(AWKWARD), view=View((0.1, 0, 0.9, 1), 90, True), axes=4)
    models = {
        'turned "*/" ??/ %s \\ 猫1': (replace(turned, classes=AWKWARD), WHOLE),
        "wide": (random_model(replace(settings, area=40 * 40), 2, axes=4, wide=True), SLANTED),
        "locate": (random_head_model(3), SLANTED),
        "anomaly": (random_head_model(0), WHOLE),
    }
    zones = [Zone("slanted", SLANTED), Zone.from_crop("cropped", (0.11, 0.2, 0.8, 0.7))]
    for index, (name, (model, corners)) in enumerate(models.items()):
        save_model(model, path := folder / f"{index}.nsvm")
        zones.append(Zone(name, corners, path))
    return zones


def assert_json_as_python(line, model, image, corners=None):
    result = Classifier(model).classify(image, corners=corners)
    assert (line["label"], line["nearest"]) == (result.label, result.nearest)
    assert line["scores"] == pytest.approx(result.scores, rel=1e-4, abs=1e-4)
    assert line["confidence"] == pytest.approx(result.confidence, abs=1e-4)
    assert line.get("counts", {}) == result.counts
    assert line.get("anomaly") == pytest.approx(result.anomaly)
    assert line.get("objects", []) == [
        pytest.approx({key: getattr(each, key) for key in ("label", "x", "y", "confidence")})
        for each in result.objects
    ]


def write_ppm(path, bgr):
    header = f"P6\n# a comment, 12\n{bgr.shape[1]} {bgr.shape[0]}\n255\n"
    path.write_bytes(header.encode() + np.ascontiguousarray(bgr[..., ::-1]).tobytes())
    return path
