"""What a different camera or light does to a photo, and frames that show nothing."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels


def _bytes(values: NDArray[Any]) -> Pixels:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


def add_noise(pixels: NDArray[Any], sigma: float, random: Generator) -> Pixels:
    return _bytes(pixels + sigma * random.standard_normal(pixels.shape, np.float32))


def _jpeg(pixels: Pixels, quality: int) -> Any:
    encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)


CONDITIONS: dict[str, Callable[[Pixels, Generator], Any]] = {
    "sensor noise": lambda p, random: add_noise(p, 8, random),
    "blur": lambda p, _: cv2.GaussianBlur(p, (0, 0), 1.5),
    "half exposure": lambda p, _: cv2.convertScaleAbs(p, alpha=0.5),
    "double exposure": lambda p, _: cv2.convertScaleAbs(p, alpha=2),
}


def under(condition: str, photos: Sequence[Pixels]) -> list[Pixels]:
    return [CONDITIONS[condition](p, np.random.default_rng(i)) for i, p in enumerate(photos)]


def blank_frames() -> Iterator[Pixels]:
    """Plain walls of several colours, evenly lit or not."""
    colours = ((0, 0, 0), (128, 128, 128), (255, 255, 255), (190, 205, 215), (160, 110, 60))
    yield from _frames(colours, (0, 0.3))


def covered_frames() -> Iterator[Pixels]:
    """A lens cap, a leaking one, and light through a finger."""
    yield from _frames(((4, 4, 4), (18, 16, 20), (10, 20, 90), (30, 50, 200)), (0.4, 0.9))


def _frames(
    colours: tuple[tuple[int, int, int], ...], falloffs: tuple[float, ...]
) -> Iterator[Pixels]:
    random = np.random.default_rng(0)
    y, x = np.mgrid[:480, :640]
    distance = np.hypot(y - 200, x - 260)[..., None] / 470
    for colour in colours:
        for falloff in falloffs:
            for sigma in (0, 3, 8):
                frame = add_noise(np.array(colour) * (1 - falloff * distance**2), sigma, random)
                yield from (frame, _jpeg(frame, 75))
