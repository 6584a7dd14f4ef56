"""The pictures that a classifier takes, and the part of them that a model looks at."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError

MAX_SIDE = 65536

Pixels: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True)
class YuvPlanes:
    """Full-range BT.601 planes, as a camera gives them. `u` and `v` may be smaller than `y`."""

    y: Pixels
    u: Pixels
    v: Pixels


Image: TypeAlias = Pixels | YuvPlanes


@dataclass(frozen=True)
class View:
    """Applied to every photo and frame, in this order: rotate clockwise, mirror, crop.

    `crop` is left, top, width and height, as shares of the turned picture. `levels` are the samples
    that `read_image` makes black and white in a picture of over 8 bits.
    """

    crop: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)
    rotation: int = 0
    flip: bool = False
    levels: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.levels is not None and not (
            len(self.levels) == 2 and -np.inf < self.levels[0] < self.levels[1] < np.inf
        ):
            raise EdgeNsvmError(f"levels {self.levels} must be a lower and a higher number")
        if self.rotation not in (0, 90, 180, 270):
            raise EdgeNsvmError(f"rotation must be 0, 90, 180 or 270, not {self.rotation}")
        left, top, width, height = self.crop
        limit = 1 + 1e-6
        if not (0 <= left < left + width <= limit and 0 <= top < top + height <= limit):
            raise EdgeNsvmError(
                f"crop {self.crop} must be left, top, width, height, inside the range 0 to 1"
            )

    def apply(self, pixels: Pixels) -> Pixels:
        """The part looked at, at least one pixel, without a copy."""
        if self.rotation:
            pixels = np.rot90(pixels, -self.rotation // 90)
        if self.flip:
            pixels = pixels[:, ::-1]
        left, top, width, height = self.crop
        return pixels[_span(top, height, pixels.shape[0]), _span(left, width, pixels.shape[1])]


def looked_at(image: Image, view: View, rgb: bool = False) -> Image:
    """Check a caller's image, and give the part in `view` as grey, BGR or YUV, without a copy."""
    if isinstance(image, YuvPlanes):
        planes = [_checked(plane) for plane in (image.y, image.u, image.v)]
        if any(plane.ndim != 2 for plane in planes):
            raise EdgeNsvmError("each of Y, U and V must have the shape (height, width)")
        return YuvPlanes(*map(view.apply, planes))
    pixels = _checked(image)
    if pixels.ndim == 3:
        pixels = (
            pixels[..., 0]
            if pixels.shape[2] == 1
            else pixels[..., 2::-1]
            if rgb
            else pixels[..., :3]
        )
    return view.apply(pixels)


def _checked(pixels: object) -> Pixels:
    if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8:
        found = getattr(pixels, "dtype", type(pixels).__name__)
        raise EdgeNsvmError(f"an image must be a uint8 NumPy array, not {found}")
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise EdgeNsvmError(
            f"an image must be (height, width) with 1, 3 or 4 channels, not {pixels.shape}"
        )
    if max(pixels.shape) > MAX_SIDE:
        raise EdgeNsvmError(f"an image's side may be {MAX_SIDE} pixels, not {max(pixels.shape)}")
    return pixels


def _span(start: float, share: float, size: int) -> slice:
    first = min(round(start * size), size - 1)
    return slice(first, max(first + 1, round((start + share) * size)))
