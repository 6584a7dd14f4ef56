"""Our side: each profile alone, and `balanced` with a MobileNet as its backbone."""

from collections.abc import Sequence
from time import process_time

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.conditions import CONDITIONS
from edge_nsvm.benchmarks.compare.sets import Figures, Places
from edge_nsvm.benchmarks.peers import MOBILENETS
from edge_nsvm.common.progress import Progress
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.backbone import add_backbone
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.evaluation.metrics import expected_calibration_error
from edge_nsvm.training.tasks.classify.trainer import train

CASCADE_PROFILE = "balanced"
BACKBONES = ("MobileNetV1 0.25", "MobileNetV2")
"""The slowest peer is left out: a cascade saves time most easily there."""


def measure_profiles(places: Places, progress: Progress) -> Figures:
    figures: Figures = {profile: {} for profile in sets.PROFILES}
    for done, (name, taught, test) in enumerate(places.sets(), 1):
        for profile in sets.PROFILES:
            model, figures[profile][name] = _measure(profile, taught, test)
            save_model(model, places.model(name, profile))
        progress("Profiles", done, len(sets.SETS))
    return figures


def measure_cascades(places: Places, progress: Progress) -> Figures:
    figures: Figures = {peer: {} for peer in BACKBONES}
    for done, (name, taught, test) in enumerate(places.sets(), 1):
        trained, photos = train(taught, profile=CASCADE_PROFILE), sets.pixels_of(test)
        for peer in BACKBONES:
            path = places.data / "tflite" / MOBILENETS[peer]
            model = add_backbone(trained, path, cascade=True).model
            save_model(model, places.model(name, peer))
            figures[peer][name] = {
                "cascade": _tested(model, photos, test.labels),
                "fused": _tested(model, photos, test.labels, cascade=False),
            }
        progress("Cascades", done, len(sets.SETS))
    return figures


def _measure(profile: str, taught: Dataset, test: Dataset) -> tuple[Model, Figures]:
    photos, models = sets.pixels_of(test), []

    def trial(rows: NDArray[np.intp]) -> Figures:
        start = process_time()
        models.append(train(sets.subset(taught, rows), profile=profile).model)
        return {"cpu_s": process_time() - start} | _tested(models[-1], photos, test.labels)

    sizes, part = sets.by_size(taught, trial), sets.sample(test, sets.ROBUSTNESS_PHOTOS)
    clean = sets.pixels_of(part)
    found = {
        condition: _tested(models[-1], sets.under(condition, clean), part.labels)
        for condition in CONDITIONS
    }
    return models[-1], {
        "sizes": sizes,
        "robustness": {condition: each["accuracy"] for condition, each in found.items()},
        "lost": {condition: each["unknown"] for condition, each in found.items()},
    }


def _tested(
    model: Model, photos: Sequence[Pixels], labels: Sequence[int], cascade: bool | None = None
) -> Figures:
    with Classifier(model, cascade=cascade) as classifier:
        results = [classifier.classify(photo) for photo in photos]
    figures = sets.judge_results(results, labels)
    figures["ece_by_chance"] = _error_by_chance(np.array([r.confidence for r in results]))
    figures["unknown"] = float(np.mean([result.unknown for result in results]))
    if model.head.backbone:
        figures["share"] = float(np.mean(["backbone" in result.time_ms for result in results]))
    return figures


def _error_by_chance(confidence: NDArray[np.float64]) -> float:
    """The mean calibration error of so few answers, were each right exactly that often."""
    draws = np.random.default_rng(0).random((50, len(confidence))) < confidence
    return float(np.mean([expected_calibration_error(confidence, right) for right in draws]))
