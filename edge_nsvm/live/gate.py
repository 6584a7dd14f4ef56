"""Skipping frames that look like the last one classified."""

import math

import cv2
import numpy as np

from edge_nsvm.pictures.frames import Image, Pixels, View, YuvPlanes

DEFAULT_THRESHOLD = 8.0
RECHECK_S = 5.0

# Each of 24×18 patches is the mean of 16 pixels spread over it. That cuts sensor noise fourfold,
# at a cost that does not grow with the frame. Reading rows from memory is most of that cost.
_SAMPLES = (96, 72)
_HALVED = (48, 36)
_PATCHES = (24, 18)
_WHOLE = View()


class _Plane:
    """The patches of one plane, now and when a frame last passed."""

    def __init__(self, channels: tuple[int, ...]) -> None:
        self._samples = np.zeros(_SAMPLES[::-1] + channels, np.uint8)
        self._halved = np.zeros(_HALVED[::-1] + channels, np.uint8)
        self._now = np.zeros(_PATCHES[::-1] + channels, np.uint8)
        self._then = self._now.copy()

    def change(self, pixels: Pixels) -> float:
        cv2.resize(pixels, _SAMPLES, self._samples, interpolation=cv2.INTER_NEAREST)
        # OpenCV has vector code for halving, but not for quartering.
        cv2.resize(self._samples, _HALVED, self._halved, interpolation=cv2.INTER_AREA)
        cv2.resize(self._halved, _PATCHES, self._now, interpolation=cv2.INTER_AREA)
        return cv2.norm(self._now, self._then, cv2.NORM_INF)

    def keep(self) -> None:
        self._now, self._then = self._then, self._now


class MotionGate:
    """Passes a frame if any patch has moved by over `threshold` levels of 255 since one passed.

    Comparing with the last frame passed, not the previous one, lets slow changes add up. One
    frame passes every `recheck_s` regardless, for changes that no patch's mean shows.
    """

    def __init__(self, threshold: float = DEFAULT_THRESHOLD, recheck_s: float = RECHECK_S) -> None:
        self._threshold, self._recheck_s = threshold, recheck_s
        self._shape: tuple[int, ...] = ()
        self._planes: list[_Plane] = []
        self._passed_s = -math.inf

    def passes(
        self, image: Image, clock_s: float, view: View = _WHOLE, *, force: bool = False
    ) -> bool:
        """Only what `view` keeps counts. With `force` the frame passes, and is remembered."""
        planes = (image.y, image.u, image.v) if isinstance(image, YuvPlanes) else (image,)
        if (shape := (len(planes), *planes[0].shape)) != self._shape:
            self._shape, self._planes, force = shape, [_Plane(shape[3:]) for _ in planes], True
        change = max(
            plane.change(_cropped(pixels, view))
            for plane, pixels in zip(self._planes, planes, strict=True)
        )
        if not force and change <= self._threshold and clock_s - self._passed_s < self._recheck_s:
            return False
        for plane in self._planes:
            plane.keep()
        self._passed_s = clock_s
        return True


def _cropped(pixels: Pixels, view: View) -> Pixels:
    """The view's part, turned back as it lies in memory, so that OpenCV need not copy it."""
    part = view.apply(pixels)
    if view.flip:
        part = part[:, ::-1]
    return np.rot90(part, view.rotation // 90) if view.rotation else part
