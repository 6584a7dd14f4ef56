"""Made-up photos for the locate and anomaly heads, and small models of them."""

import json
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from edge_nsvm.models.model import Model
from edge_nsvm.training.tasks.anomaly import lessons
from edge_nsvm.training.tasks.anomaly import trainer as anomaly
from edge_nsvm.training.tasks.locate import trainer as locate

WIDTH, HEIGHT = 160, 120
COLOURS = {"bean": (40, 160, 60), "berry": (60, 40, 200)}


def tray(objects, seed: int = 0, radius: int = 10) -> np.ndarray:
    """`objects` are a label, and x and y in pixels."""
    pixels = np.random.default_rng(seed).normal(170, 6, (HEIGHT, WIDTH, 3)).astype(np.uint8)
    for label, x, y in objects:
        cv2.circle(pixels, (x, y), radius, COLOURS[label], -1, cv2.LINE_AA)
        cv2.circle(pixels, (x, y), radius, (30, 30, 30), 1, cv2.LINE_AA)
    return pixels


def scattered(seed: int, count: int, radius: int = 10) -> list[tuple[str, int, int]]:
    """Half touch, but none overlap."""
    random, objects = np.random.default_rng(seed), []
    while len(objects) < count:
        x, y = (int(random.integers(radius, side - radius)) for side in (WIDTH, HEIGHT))
        if objects and random.random() < 0.5:
            step = (2 * radius + 0.7) * np.exp(2j * np.pi * random.random())
            x, y = objects[-1][1] + round(step.real), objects[-1][2] + round(step.imag)
        inside = radius <= x < WIDTH - radius and radius <= y < HEIGHT - radius
        if inside and all(np.hypot(x - a, y - b) >= 2 * radius for _, a, b in objects):
            objects.append((list(COLOURS)[(len(objects) + seed) // 4 % 2], x, y))
    return objects


def write_trays(folder: Path, seeds, points: bool = False, radius: int = 10) -> Path:
    """Every sixth is empty."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        objects, reach = scattered(seed, 2 * (seed % 6), radius), 0 if points else radius
        cv2.imwrite(str(folder / f"{seed}.png"), tray(objects, seed, radius))
        shapes = [
            {"label": label, "points": [[x - reach, y - reach], [x + reach, y + reach]]}
            for label, x, y in objects
        ]
        (folder / f"{seed}.json").write_text(json.dumps({"shapes": shapes}))
    return folder


def washer(seed: int, scratched: bool = False, hole: bool = True) -> np.ndarray:
    random = np.random.default_rng(seed)
    pixels = np.full((112, 112, 3), 60, np.uint8)
    centre = tuple(random.integers(55, 58, 2).tolist())
    cv2.circle(pixels, centre, 48, (170, 175, 180), -1, cv2.LINE_AA)
    if hole:
        cv2.circle(pixels, centre, 14, (60, 60, 60), -1, cv2.LINE_AA)
    if scratched:
        cv2.line(pixels, (78, 40), (88, 70), (70, 70, 70), 2)
    return (pixels * random.uniform(0.95, 1.05) + random.normal(0, 3, (112, 112, 1))).astype(
        np.uint8
    )


def write_washers(folder: Path, seeds, **faults) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        cv2.imwrite(str(folder / f"{seed}.png"), washer(seed, **faults))
    return folder


def short_training():
    """A context in which both heads train for fewer steps."""
    stack = ExitStack()
    stack.enter_context(patch.multiple(locate, STEPS=240, TRIAL_STEPS=100))
    stack.enter_context(patch.multiple(lessons, STEPS=200, SPOILED_COPIES=80))
    return stack


@cache
def locating_model() -> Model:
    with tempfile.TemporaryDirectory() as folder, short_training():
        return locate.train(write_trays(Path(folder), range(18))).model


@cache
def anomaly_model() -> Model:
    with tempfile.TemporaryDirectory() as folder, short_training():
        return anomaly.train(write_washers(Path(folder), range(30))).model
