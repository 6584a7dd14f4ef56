"""Pictures of nothing in particular, which stand for everything that was not taught.

They are dead-leaves pictures: overlapping shapes whose sizes follow a power law. Noise at several
scales adds texture.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from edge_nsvm.pictures.frames import Pixels

SIDE = 256
_NOISE_SIDES = (4, 16, 48, 128, SIDE)


def outliers(count: int, plain: bool = False) -> Iterator[Pixels]:
    """The same ones every time. With `plain`, each comes again as a patch on a plain ground."""
    random = np.random.default_rng(0)
    noises = np.array(
        [
            cv2.resize(random.standard_normal((side, side), np.float32), (SIDE, SIDE))
            for side in _NOISE_SIDES
        ]
    )
    for index in range(count):
        leaves = _leaves(random, colourful=index % 3, rounded=index // 3 % 3 == 0)
        sizes = 2 ** random.uniform(0, 3) * (128 / np.array(_NOISE_SIDES)) ** random.uniform(
            -0.2, 0.4
        )
        sizes *= random.choice([-1, 1], len(sizes))
        texture = np.tensordot(sizes.astype(np.float32), noises, 1)
        yield np.asarray(cv2.add(leaves, cv2.merge([texture] * 3), dtype=cv2.CV_8U), np.uint8)
        if plain:
            yield _on_plain_ground(leaves, random)


def _on_plain_ground(leaves: Pixels, random: np.random.Generator) -> Pixels:
    ground = random.uniform(60, 230) + random.uniform(0, 15) * random.normal(size=3)
    shades = (ground + random.normal(0, 12, (3, 3, 1))).clip(0, 255).astype(np.uint8)
    pixels = cv2.resize(shades, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(random.integers(1, 3)):
        centre, sides = random.uniform(0.27, 0.73, 2), 2 ** random.uniform(-2.5, 0, 2)
        box = (SIDE * centre).tolist(), (SIDE * sides).tolist(), random.uniform(0, 180)
        _fill(mask, box, [1], rounded=random.random() < 0.5)
    contrast = random.uniform(0.2, 1)
    colour = random.uniform(40, 220) + random.uniform(0, 30) * random.normal(size=3)
    table = np.add.outer(contrast * np.arange(256), (1 - contrast) * colour).clip(0, 255)
    cv2.copyTo(cv2.LUT(leaves, table.astype(np.uint8)[None]), mask, pixels)
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), 1), np.uint8)


def _leaves(random: np.random.Generator, colourful: int, rounded: bool) -> Pixels:
    """`colourful` is 0 to 2. Rectangles stand upright, as in built scenes."""
    count = int(2 ** random.uniform(4, 8))
    saturation = (0, random.uniform(0, 20), random.uniform(10, 70))[colourful]
    ground = random.uniform(70, 180) + saturation * random.normal(size=3)
    colours = ground + random.uniform(25, 80) * random.normal(size=(count, 1))
    colours += 0.7 * saturation * random.normal(size=(count, 3))
    widths = np.sort(2 ** random.uniform(3, 5) * (1 - random.random(count)) ** -0.6)[::-1]
    widths = widths.clip(0, 400)
    boxes = zip(
        random.uniform(0, SIDE, (count, 2)).tolist(),
        np.column_stack([widths, widths * 2 ** random.uniform(-3, 1, count)]).tolist(),
        random.uniform(0, 180, count)
        if rounded
        else random.choice([0, 90], count) + random.normal(0, 4, count),
        strict=True,
    )
    pixels = np.empty((SIDE, SIDE, 3), np.uint8)
    cv2.rectangle(pixels, (0, 0), (SIDE, SIDE), ground.tolist(), cv2.FILLED)
    for box, colour in zip(boxes, colours.tolist(), strict=True):
        _fill(pixels, box, colour, rounded)
    return pixels


def _fill(pixels: Pixels, box: Any, colour: list[float], rounded: bool) -> None:
    if rounded:
        cv2.ellipse(pixels, box, colour, cv2.FILLED)
    else:
        cv2.fillConvexPoly(pixels, cv2.boxPoints(box).astype(np.int32), colour)
