"""What a different camera or light does to a photo."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels


def add_noise(pixels: NDArray[Any], sigma: float, random: Generator) -> Pixels:
    noisy = pixels + sigma * random.standard_normal(pixels.shape, np.float32)
    return np.asarray(np.rint(noisy).clip(0, 255), np.uint8)


CONDITIONS: dict[str, Callable[[Pixels, Generator], Any]] = {
    "sensor noise": lambda p, random: add_noise(p, 8, random),
    "blur": lambda p, _: cv2.GaussianBlur(p, (0, 0), 1.5),
    "half exposure": lambda p, _: cv2.convertScaleAbs(p, alpha=0.5),
    "double exposure": lambda p, _: cv2.convertScaleAbs(p, alpha=2),
}


def under(condition: str, photos: Sequence[Pixels]) -> list[Pixels]:
    return [CONDITIONS[condition](p, np.random.default_rng(i)) for i, p in enumerate(photos)]
