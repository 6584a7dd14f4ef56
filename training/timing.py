"""What a model will cost to run, measured on this machine."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import parse_size
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.tasks import Trained

FRAME_SIZE = (640, 480)
_FRAMES = 5
_ROUNDS = 5


def sample_frames(trained: Trained) -> list[Pixels]:
    """A few training photos, at a camera's size."""
    paths = trained.paths[:: max(1, len(trained.paths) // _FRAMES)][:_FRAMES]
    photos = (read_image(path, levels=trained.model.view.levels) for path in paths)
    return [cv2.resize(photo, FRAME_SIZE).astype("uint8") for photo in photos]


def frame_time_ms(model: Model, frames: Sequence[Pixels]) -> float:
    """The median on one thread, with any backbone running on every frame."""
    with Classifier(model, cascade=False if model.head.backbone else None) as classifier:
        return median(classifier.classify(frame).time_ms["total"] for frame in [*frames] * _ROUNDS)


def least_budget_bytes(model: Model, frame: Pixels) -> int:
    """The least memory budget that `run` accepts for photos like `frame`.

    Only a fresh process can tell, since this one holds all that training needed.
    """
    with tempfile.TemporaryDirectory() as folder:
        model_path, photo = Path(folder, "model.nsvm"), Path(folder, "frame.jpg")
        save_model(model, model_path)
        photo.write_bytes(cv2.imencode(".jpg", frame)[1].tobytes())
        arguments = ["run", str(photo), "-m", str(model_path), "--memory-budget", "1M"]
        refusal = subprocess.run(
            [sys.executable, "-m", "edge_nsvm", *arguments], capture_output=True, encoding="utf-8"
        ).stderr
    if least := re.search(r"--memory-budget (\d+M)", refusal):
        return parse_size(least[1])
    raise EdgeNsvmError(f"cannot measure the memory that the model needs: {refusal.strip()}")
