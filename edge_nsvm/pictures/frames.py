"""The pictures that a classifier takes, and the part of them that a model looks at."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import check_image, span
from edge_nsvm.engine.tables import Tables, named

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

    @cached_property
    def edges(self) -> tuple[int, ...]:
        """The crop's left, top, right and bottom, in the engine's units."""
        left, top, width, height = self.crop
        return tuple(int(edge * 2**62) for edge in (left, top, left + width, top + height))

    @property
    def is_cropped(self) -> bool:
        return self.edges != (0, 0, 2**62, 2**62)

    def tables(self) -> Tables:
        edges = np.array(self.edges, np.int64)
        return named(
            "view", quarter_turns=int(self.rotation) // 90, flip=int(self.flip), edges=edges
        )

    def apply(self, pixels: Pixels) -> Pixels:
        """The part looked at, at least one pixel, without a copy."""
        if self.rotation:
            pixels = np.rot90(pixels, -self.rotation // 90)
        if self.flip:
            pixels = pixels[:, ::-1]
        left, top, right, bottom = self.edges
        return pixels[span(top, bottom, pixels.shape[0]), span(left, right, pixels.shape[1])]


def place_in_view(x: float, y: float, view: View) -> tuple[float, float]:
    """From shares of the picture to shares of the part in `view`."""
    for _ in range(view.rotation // 90):
        x, y = 1 - y, x
    left, top, width, height = view.crop
    return ((1 - x if view.flip else x) - left) / width, (y - top) / height


def looked_at(image: Image, view: View, rgb: bool = False) -> Image:
    """Check a caller's image, and give the part in `view` as grey, BGR or YUV, without a copy."""
    check_image(image)
    if isinstance(image, YuvPlanes):
        return YuvPlanes(*map(view.apply, (image.y, image.u, image.v)))
    if image.ndim == 3:
        image = image[..., 0 if image.shape[2] == 1 else slice(2, None, -1) if rgb else slice(3)]
    return view.apply(image)
