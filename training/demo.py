"""A first model with no camera or download, from the CC0 textures that scikit-image ships."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.result import Result
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import Trained, train

TEXTURES = ("brick", "grass", "gravel")
TRAINING_ROWS = slice(0, 320)
TEST_ROWS = slice(320, 512)
_TRAINING_CROPS, _TEST_CROPS = 24, 4
_CROP_SIDES = (110, 170)


@dataclass(frozen=True)
class Demo:
    trained: Trained
    answers: tuple[tuple[str, Result], ...]
    """Each test crop's true class, and what the model said."""


def run_demo(progress: Progress = silent) -> Demo:
    """Teach crops from the top of each texture, and classify crops from its bottom."""
    with needs_extra("train"):
        # It is not imported, so SciPy and the rest of what it needs may be absent.
        folder = Path(str(distribution("scikit-image").locate_file("skimage/data")))
    textures = {name: read_image(folder / f"{name}.png") for name in TEXTURES}
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as photos:
        for name, texture in textures.items():
            Path(photos, name).mkdir()
            for number, crop in enumerate(_crops(texture[TRAINING_ROWS], _TRAINING_CROPS, random)):
                encoded = cv2.imencode(".png", crop)[1]
                Path(photos, name, f"{number}.png").write_bytes(encoded.tobytes())
        trained = train(photos, progress=progress)
    with Classifier(trained.model) as classifier:
        answers = tuple(
            (name, classifier.classify(crop))
            for name, texture in textures.items()
            for crop in _crops(texture[TEST_ROWS], _TEST_CROPS, random)
        )
    return Demo(trained, answers)


def _crops(pixels: Pixels, count: int, random: np.random.Generator) -> Iterator[Pixels]:
    for side in random.integers(*_CROP_SIDES, count):
        top, left = (random.integers(size - side + 1) for size in pixels.shape[:2])
        yield pixels[top : top + side, left : left + side]
