"""From samples of over 8 bits, such as a thermal or depth camera's, to 8."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Image, Pixels

Levels: TypeAlias = tuple[float, float]
"""The samples that become black and white."""

SIXTEEN_BITS: Levels = (0.0, 65536.0)
"""Keeps the upper 8 bits."""

_OUTLIER_SHARE = 0.002
"""At each end. Dead and stuck pixels would otherwise set the range."""
_MARGIN = 0.1
"""Of the range, at each end, for scenes a little colder or warmer than those taught."""
_FLAT_SPAN = 1024
"""16-bit samples within this of each other have four grey levels in their upper 8 bits."""
_MOST_SAMPLES = 1 << 16
MOST_KEPT_SAMPLES = 1 << 21
"""In pixels: more than thermal and depth cameras have."""


class _Stretched(np.ndarray[Any, np.dtype[np.uint8]]):
    """Pixels that keep the samples they were made from. A part or a copy of them does not."""

    samples: NDArray[Any] | None = None
    levels: Levels | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from them is an ordinary array, or a number."""
        return np.asarray(array)[()]


def keeping(pixels: Pixels, samples: NDArray[Any], levels: Levels | None) -> Pixels:
    """`pixels`, made at these `levels`, such that `at_levels` can make them again at others."""
    height, width = samples.shape[:2]
    if pixels.shape[:2] != (height, width) or height * width > MOST_KEPT_SAMPLES:
        return pixels
    stretched = pixels.view(_Stretched)
    stretched.samples, stretched.levels = samples, levels
    return stretched


def from_samples(samples: NDArray[Any], levels: Levels | None = None) -> Pixels:
    """Grey samples become three equal channels, and colour keeps its own."""
    pixels = to_eight_bits(samples, levels or own_levels(samples))
    return keeping(np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels, samples, levels)


def at_levels(image: Image, levels: Levels | None) -> Image:
    """`image` as a model with these `levels` was taught to see it."""
    if isinstance(image, _Stretched) and image.samples is not None and image.levels != levels:
        return from_samples(image.samples, levels)
    if levels and isinstance(image, np.ndarray) and image.ndim == 2 and image.size:
        deep = image.dtype.kind in "uif" and image.dtype.itemsize > 1
        return from_samples(image, levels) if deep else image
    return image


def to_eight_bits(samples: NDArray[Any], levels: Levels) -> Pixels:
    """Linear between the levels, and clipped beyond them. NaN is black."""
    low, high = levels
    pixels = np.empty(samples.shape, np.uint8)
    rows = _MOST_SAMPLES // samples[0].size + 1
    for top in range(0, len(samples), rows):
        scaled = (samples[top : top + rows].astype(np.float64) - low) * (256 / (high - low))
        pixels[top : top + rows] = np.fmin(np.fmax(scaled, 0), 255)
    return pixels


def own_levels(samples: NDArray[Any]) -> Levels:
    """Where no model gives them: all 16 bits, unless that would leave the picture flat."""
    low, high = _span(samples)
    if samples.dtype.kind != "f" and 0 <= low < high < 65536 and high - low >= _FLAT_SPAN:
        return SIXTEEN_BITS
    return (low, high) if low < high else SIXTEEN_BITS


def common_levels(pictures: Iterable[NDArray[Any]]) -> Levels | None:
    """One range for all these pictures, so that a value is the same grey in each."""
    spans = np.array([_span(samples) for samples in pictures])
    if not len(spans):
        return None
    # The quartiles' fence keeps a blank or saturated frame from flattening all the others.
    low, high = np.quantile(spans[:, 0], 0.25), np.quantile(spans[:, 1], 0.75)
    fence = 3 * (high - low)
    low = spans[:, 0][spans[:, 0] >= low - fence].min()
    high = spans[:, 1][spans[:, 1] <= high + fence].max()
    if low >= 0 and high < 65536 and high - low > 32768:
        return SIXTEEN_BITS
    margin = _MARGIN * (high - low) or 1.0
    return float(low - margin), float(high + margin)


def _span(samples: NDArray[Any]) -> Levels:
    step = int((samples.size / _MOST_SAMPLES) ** 0.5) + 1
    some = samples[::step, ::step]
    some = some[np.isfinite(some)].astype(np.float64)
    if not some.size:
        return 0.0, 0.0
    low, high = np.quantile(some, (_OUTLIER_SHARE, 1 - _OUTLIER_SHARE))
    # A small spot on an even ground is no outlier, but the picture.
    return (float(low), float(high)) if low < high else (float(some.min()), float(some.max()))
