"""Augmentations of a photo, which teach a model what not to depend on."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features.fast import LAYOUT_PIXELS
from edge_nsvm.pictures.frames import Pixels

MAX_AUGMENTED_PHOTOS = 5_000
"""Past this, augmentations would quadruple the memory and teach little."""
EXTRA_PIXELS = 120 * 256 * 256
"""The working pixels to spend on hazy and reframed photos, which small sets need most. Small
crops get twice as many, as their framing varies more."""
SMALL_AREA = 128 * 128
SHADED_SHARE = 0.5
TURNED_HISTOGRAMS = 6000
MARGIN_ODDS = 1.5
"""Against a `moved` picture's losing each margin."""
_MOVES = (0.18, 0.15, 0.1, 0.12, 0.15, 0.1)
"""The most zoom, stretch, turn, slant, and shift across and down, of a `moved` picture."""
_MAX_SIDE = 32_000
"""Within what OpenCV can warp, and JPEG can hold."""


class Augmentation(IntEnum):
    ORIGINAL = 0
    MIRRORED = 1
    NOISY = 2
    BLURRED = 3
    HAZY = 4
    REFRAMED = 5
    MIRRORED_REFRAMED = 6
    TURNED = 7
    UPSIDE_DOWN = 8


Plan: TypeAlias = tuple[Augmentation, ...]
"""What is made of each photo. It starts with the original, and may repeat a kind."""
USUAL: Plan = tuple(Augmentation)[:4]


def plan_for(photos: int, area: int, augment: bool = True, any_angle: bool = False) -> Plan:
    plan = USUAL if augment and photos <= MAX_AUGMENTED_PHOTOS else USUAL[:1]
    if any_angle:
        # Shape words bear about 15° either way, so 30° steps cover every angle.
        return plan + (Augmentation.TURNED,) * min(max(TURNED_HISTOGRAMS // photos, 3), 11)
    if plan != USUAL:
        return plan
    extra = (Augmentation.HAZY, *(Augmentation.REFRAMED, Augmentation.MIRRORED_REFRAMED) * 4)
    if area < SMALL_AREA:
        return plan + extra[: 2 * EXTRA_PIXELS // (photos * area)]
    return (*plan, *extra[: min(EXTRA_PIXELS // (photos * area), 2)], Augmentation.UPSIDE_DOWN)


def augmented(
    pixels: Pixels, plan: Plan, area: int, random: np.random.Generator
) -> Iterator[Pixels]:
    """A picture for each entry of `plan`, for a model that works at `area` pixels."""
    small = (
        _shrunk(pixels, 3 * area) if {Augmentation.HAZY, Augmentation.TURNED} & {*plan} else pixels
    )
    for place, kind in enumerate(plan):
        match kind:
            case Augmentation.ORIGINAL | Augmentation.MIRRORED:
                picture = pixels
            case Augmentation.UPSIDE_DOWN:
                picture = pixels[::-1, ::-1]
            case Augmentation.NOISY:
                picture = degraded(pixels, area, random, noise=1, blur=0.15)
            case Augmentation.BLURRED:
                picture = degraded(pixels, area, random, noise=0.15, blur=1, light=0.5)
            case Augmentation.HAZY:
                exposed = cv2.convertScaleAbs(small, alpha=2 ** random.uniform(-0.8, 0.6))
                picture = hazy(np.asarray(exposed, np.uint8), 0.5, random)
            case Augmentation.REFRAMED | Augmentation.MIRRORED_REFRAMED:
                part = _trimmed(small, 0.25, random)
                part = shaded(part, random) if random.random() < SHADED_SHARE else part
                picture = degraded(hazy(part, 0.35, random), area, random, noise=0.4, blur=0.4)
            case Augmentation.TURNED:
                step = plan[: place + 1].count(kind) + random.uniform(-0.5, 0.5)
                picture = turned(small, 360 * step / (plan.count(kind) + 1))
        yield mirrored(picture) if kind.name.startswith("MIRRORED") else picture


def moved(pixels: Pixels, count: int, random: np.random.Generator) -> Iterator[Pixels]:
    """Small grey versions, each shifted, scaled and slanted as another crop of it might be."""
    side = 2 * LAYOUT_PIXELS
    smooth = cv2.INTER_AREA if min(pixels.shape[:2]) > side else cv2.INTER_LINEAR
    small = cv2.resize(pixels, (side, side), interpolation=smooth)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    zoom, stretch, turn, slant, *shift = (random.uniform(-1, 1, (count, 6)) * _MOVES).T
    linear = np.transpose([[np.exp(zoom + stretch), -turn], [turn + slant, np.exp(zoom)]])
    # A crop's margins hold its neighbours, which a few photos would tie to their class.
    margins = (random.uniform(-MARGIN_ODDS, 1, (count, 4)).clip(0) * side / 4).astype(int)
    centre = (side - 1) / 2
    offsets = linear @ (margins[:, :2, None] - centre) + centre + side * np.transpose([shift])
    for matrix, (left, top, right, bottom) in zip(
        np.dstack([linear, offsets]), margins, strict=True
    ):
        inner, border = grey[top : side - bottom, left : side - right], cv2.BORDER_REPLICATE
        yield np.asarray(cv2.warpAffine(inner, matrix, (side, side), borderMode=border))


def mirrored(pixels: Pixels) -> Pixels:
    return pixels[:, ::-1]


def turned(pixels: Pixels, degrees: float) -> Pixels:
    """About the centre, within the same frame. Reflections fill the corners."""
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    # Cubic, since bilinear blur would tell turned photos from the frames that a model will see.
    flags, border = cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    return np.asarray(cv2.warpAffine(pixels, matrix, (width, height), None, flags, border))


def hazy(pixels: Pixels, least_contrast: float, random: np.random.Generator) -> Pixels:
    """Through mist, or glare in the lens: a veil of warm or cold light lowers the contrast."""
    contrast = least_contrast ** random.random()
    veil = np.full(pixels.shape[2:], pixels.mean() * 2 ** random.uniform(-0.3, 0.6))
    if pixels.ndim == 3:
        veil *= 2 ** (random.uniform(-0.2, 0.2) * np.array([-1, 0, 1]))
    table = np.add.outer(contrast * np.arange(256), (1 - contrast) * veil) + 0.5
    return np.asarray(cv2.LUT(pixels, table.clip(0, 255).astype(np.uint8)[None]), np.uint8)


def shaded(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Under a shadow with a hard edge, or in places wet and so darker or shining."""
    coarse = random.standard_normal(random.integers(2, 6, 2), np.float32)
    field = cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    cover = (field * 2 ** random.uniform(0, 3.5) + 0.5).clip(0, 1)
    gains = np.full(pixels.shape[2:], 2 ** random.uniform(-1.6, 0.6))
    if pixels.ndim == 3:  # Both are lit by the sky.
        cover, gains = (
            cover[..., None],
            gains * 2 ** (random.uniform(0, 0.2) * np.array([1, 0, -1])),
        )
    return np.asarray((pixels * (1 + cover * (gains - 1))).clip(0, 255), np.uint8)


def degraded(
    pixels: Pixels,
    area: int,
    random: np.random.Generator,
    *,
    noise: float,
    blur: float,
    light: float = 1,
) -> Pixels:
    """The photo from a poorer camera. The keywords are the chances of each fault."""
    picture: Any = _shrunk(_trimmed(pixels, 0.08, random), 2 * area)
    pixels_per_working_pixel = (picture.shape[0] * picture.shape[1] / area) ** 0.5

    if random.random() < blur:
        picture = cv2.GaussianBlur(
            picture, (0, 0), random.uniform(0.7, 1.8) * pixels_per_working_pixel
        )
    gains = np.full(picture.shape[2:], 2 ** random.uniform(-1.5, 1.2))
    if picture.ndim == 3 and random.random() < 0.6:
        gains *= 2 ** (
            random.uniform(-0.27, 0.27) * np.array([-1, 0, 1]) + random.uniform(-0.07, 0.07, 3)
        )
    table = (np.multiply.outer(np.arange(256), gains) + 0.5).clip(0, 255).astype(np.uint8)
    picture = cv2.LUT(picture, table[None]) if random.random() < light else picture
    if random.random() < noise:
        field = np.resize(np.roll(_unit_noise(), random.integers(1 << 16)), picture.shape)
        sigma = random.uniform(2, 10) * pixels_per_working_pixel
        picture = cv2.addWeighted(picture, 1, field, sigma / 32, 0, dtype=cv2.CV_8U)
    if random.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(15, 60))]
        return np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_UNCHANGED)
        )
    return np.asarray(picture, np.uint8)


def _trimmed(pixels: Pixels, most: float, random: np.random.Generator) -> Pixels:
    """Less up to this share at each edge."""
    height, width = pixels.shape[:2]
    margins = random.uniform(0, most, 4) * (height, height, width, width)
    top, bottom, left, right = margins.astype(int)
    return pixels[top : height - bottom, left : width - right]


def _shrunk(pixels: Pixels, area: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1.0, (area / (height * width)) ** 0.5, _MAX_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    smooth = cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
    return np.asarray(cv2.resize(pixels, size, interpolation=smooth), np.uint8)


@cache
def _unit_noise() -> NDArray[np.int8]:
    """Gaussian, in 32nds. Drawing fresh noise would cost more than a photo's features."""
    return np.random.default_rng(0).normal(0, 32, 262_147).clip(-127, 127).round().astype(np.int8)
