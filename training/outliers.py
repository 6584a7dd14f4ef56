"""Pictures of nothing in particular, which stand for everything that was not taught.

They are dead-leaves pictures: overlapping shapes whose sizes follow a power law. Noise at several
scales adds texture.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from edge_nsvm.pictures.frames import Pixels

SIDE = 256
_NOISE_SIDES = (4, 16, 48, 128, SIDE)


def outliers(count: int) -> Iterator[Pixels]:
    """The same ones every time."""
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
        if rounded:
            cv2.ellipse(pixels, box, colour, cv2.FILLED)
        else:
            cv2.fillConvexPoly(pixels, cv2.boxPoints(box).astype(np.int32), colour)
    return pixels
