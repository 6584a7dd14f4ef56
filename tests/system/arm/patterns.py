"""Made-up photos and a model of them, so that the checks need no data set."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm.models.file import save_model
from edge_nsvm.training import train


def write_patterns(folder: Path, classes: Sequence[str], count: int, seed: int = 0) -> Path:
    """Tinted, noisy waves, running in one direction per class."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:240, :320]
    for index, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            angle = np.pi * index / len(classes) + random.normal(0, 0.08)
            wave = np.sin((x * np.cos(angle) + y * np.sin(angle)) / random.uniform(3, 6))
            pixels = random.normal(128 + wave[..., None] * random.uniform(30, 90, 3), 8)
            encoded = cv2.imencode(".png", pixels.clip(0, 255).astype(np.uint8))[1]
            (folder / name / f"{number}.png").write_bytes(encoded.tobytes())
    return folder


def train_patterns(path: Path, classes: Sequence[str], profile: str = "balanced") -> Path:
    photos = write_patterns(path.with_suffix(""), classes, 8)
    save_model(train(photos, profile=profile).model, path)
    return path
