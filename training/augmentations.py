"""Augmentations of a photo, which teach a model what not to depend on."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels

_MAX_JPEG_SIDE = 65500


def mirrored(pixels: Pixels) -> Pixels:
    return pixels[:, ::-1]


def degraded(pixels: Pixels, area: int, random: np.random.Generator) -> Pixels:
    """The photo from a poorer camera: reframed, badly exposed, tinted, soft, noisy or blocky."""
    height, width = pixels.shape[:2]
    top, bottom, left, right = (random.uniform(0, 0.08, 4) * (height, height, width, width)).astype(
        int
    )
    pixels = pixels[top : height - bottom, left : width - right]
    scale = min(1.0, (2 * area / (height * width)) ** 0.5, _MAX_JPEG_SIDE / max(height, width))
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    smooth = cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
    picture = cv2.resize(pixels, size, interpolation=smooth)
    pixels_per_working_pixel = (size[0] * size[1] / area) ** 0.5

    if random.random() < 0.4:
        picture = cv2.GaussianBlur(
            picture, (0, 0), random.uniform(0.4, 1.6) * pixels_per_working_pixel
        )
    gains = np.full(picture.shape[2:], 2 ** random.uniform(-1.5, 1.2))
    if picture.ndim == 3 and random.random() < 0.6:
        gains *= 2 ** (
            random.uniform(-0.27, 0.27) * np.array([-1, 0, 1]) + random.uniform(-0.07, 0.07, 3)
        )
    table = (np.multiply.outer(np.arange(256), gains) + 0.5).clip(0, 255).astype(np.uint8)
    picture = cv2.LUT(picture, table[None])
    if random.random() < 0.4:
        noise = np.resize(np.roll(_unit_noise(), random.integers(1 << 16)), picture.shape)
        sigma = random.uniform(1, 8) * pixels_per_working_pixel
        picture = cv2.addWeighted(picture, 1, noise, sigma / 32, 0, dtype=cv2.CV_8U)
    if random.random() < 0.35:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(15, 60))]
        return np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_UNCHANGED)
        )
    return np.asarray(picture, np.uint8)


@cache
def _unit_noise() -> NDArray[np.int8]:
    """Gaussian, in 32nds. Drawing fresh noise would cost more than a photo's features."""
    return np.random.default_rng(0).normal(0, 32, 262_147).clip(-127, 127).round().astype(np.int8)
