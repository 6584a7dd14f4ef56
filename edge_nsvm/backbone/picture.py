"""Any frame, seen through a view, as the small RGB picture that a network takes."""

from typing import cast

import cv2
import numpy as np

from edge_nsvm.pictures.frames import Image, Pixels, View, YuvPlanes

_MAX_HALVINGS = 2
_TO_RGB = {
    (1, False): cv2.COLOR_GRAY2RGB,
    (1, True): cv2.COLOR_GRAY2RGB,
    (3, False): cv2.COLOR_BGR2RGB,
    (4, False): cv2.COLOR_BGRA2RGB,
    (4, True): cv2.COLOR_RGBA2RGB,
}
"""By the number of channels, and whether red comes first."""


class Shrinker:
    """Owns the buffers, which last until the next frame. It squeezes rather than crops."""

    def __init__(self, height: int, width: int, view: View) -> None:
        self._view, self._turn = view, View(rotation=view.rotation, flip=view.flip)
        self._size = (width, height) if view.rotation % 180 else (height, width)
        sizes = (4 * height * width << 2 * halvings for halvings in range(_MAX_HALVINGS + 1))
        self._steps = [np.empty(size, np.uint8) for size in sizes]
        self._rgb, self._yuv = np.empty((2, height, width, 3), np.uint8)

    @property
    def buffer_bytes(self) -> int:
        # The steps, the two results, and OpenCV's copy of a turned picture.
        return sum(step.size for step in self._steps) + 2 * self._rgb.size + self._steps[0].size

    def rgb(self, image: Image, rgb: bool) -> Pixels:
        if isinstance(image, YuvPlanes):
            for channel, plane in enumerate((image.y, image.u, image.v)):
                self._yuv[..., channel] = self._shrink(plane)
            return cast(Pixels, cv2.transform(self._yuv, image.bgr_matrix()[::-1], self._rgb))
        small = self._shrink(image[..., 0] if image.shape[2:] == (1,) else image)
        conversion = _TO_RGB.get((small.shape[2] if small.ndim == 3 else 1, rgb))
        if conversion is None:
            return small
        return cast(Pixels, cv2.cvtColor(small, conversion, self._rgb))

    def _shrink(self, pixels: Pixels) -> Pixels:
        # The crop is turned back to how it lies in memory, or OpenCV would copy all of it.
        part = self._view.apply(pixels)
        part = np.rot90(part[:, ::-1] if self._view.flip else part, self._view.rotation // 90)
        height, width = self._size
        # Bilinear steps of at most a half alias little, and take a fraction of INTER_AREA's time.
        ratio = max(part.shape[0] // height, part.shape[1] // width, 1)
        for halvings in range(min(ratio.bit_length() - 1, _MAX_HALVINGS), -1, -1):
            shape = (height << halvings, width << halvings, *part.shape[2:])
            step = np.ndarray(shape, np.uint8, self._steps[halvings].data)
            part = cast(Pixels, cv2.resize(part, shape[1::-1], step))
        return self._turn.apply(part)
