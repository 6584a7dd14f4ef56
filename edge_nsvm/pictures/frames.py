"""The pictures that a classifier takes, and the part of them that a model looks at."""

from collections.abc import Callable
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
    """Planes as a camera or a decoder gives them. `u` and `v` may be smaller than `y`."""

    y: Pixels
    u: Pixels
    v: Pixels
    limited: bool = False
    """Black is 16 and white 235, as in most video, and not 0 and 255."""
    bt709: bool = False
    """The matrix is that of most HD video, and not BT.601's."""

    @property
    def coding(self) -> int:
        """As the engine has it."""
        return self.limited + 2 * self.bt709

    def map(self, change: Callable[[Pixels], Pixels]) -> "YuvPlanes":
        return YuvPlanes(change(self.y), change(self.u), change(self.v), self.limited, self.bt709)

    def bgr_matrix(self) -> NDArray[np.float64]:
        """From Y, U, V and 1."""
        blue, red = (0.0722, 0.2126) if self.bt709 else (0.114, 0.299)
        from_u, from_v, green = 2 - 2 * blue, 2 - 2 * red, 1 - blue - red
        rows = [[1, from_u, 0], [1, -blue * from_u / green, -red * from_v / green], [1, 0, from_v]]
        gains = np.array(rows) * (255 / np.array([219, 224, 224]) if self.limited else 1)
        return np.column_stack([gains, -gains @ [16 * self.limited, 128, 128]])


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
        return image.map(view.apply)
    if image.ndim == 3:
        image = image[..., 0 if image.shape[2] == 1 else slice(2, None, -1) if rgb else slice(3)]
    return view.apply(image)
