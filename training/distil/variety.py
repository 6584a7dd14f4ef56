"""A bounded, varied sample of a stream of pictures.

Pictures are compared by their thumbnails. One that differs from a kept picture by no more than a
sensor's noise is refused. Once the sample is full, a newcomer replaces one of the closest pair, if
it lies further than that from all the rest.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels

_SIDE = 12
_DRIFT = 1.5
"""In grey levels over the thumbnail: what compression and flicker change in a still scene."""
_NOISE = 8.0
"""In grey levels of one pixel. A thumbnail of a small picture averages little of it away."""


class VariedSet:
    """Decides which pictures to keep; the caller stores them, each under the slot it is given."""

    def __init__(self, capacity: int) -> None:
        self._thumbnails = np.zeros((capacity, _SIDE * _SIDE * 3), np.float32)
        self._squares = np.full(capacity, np.inf, np.float32)
        """Each thumbnail's squared length, which is infinite for a free slot."""
        self._gaps = np.full(capacity, np.inf, np.float32)
        self._nearest = np.zeros(capacity, np.intp)

    def offer(self, pixels: Pixels) -> int | None:
        """The slot to keep this picture in, in place of what it held; or None to drop it."""
        return self.offer_thumbnail(*thumbnail(pixels))

    def offer_thumbnail(self, values: NDArray[np.float32], least_gap: float) -> int | None:
        gaps = self._gaps_to(values)
        if gaps.min() <= least_gap:
            return None
        slot = int(self._squares.argmax())
        if np.isfinite(self._squares[slot]):
            slot = int(self._gaps.argmin())
            if gaps.min() <= self._gaps[slot]:
                return None
            self.remove(slot)
            gaps[slot] = np.inf
        self._thumbnails[slot], self._squares[slot] = values, values @ values
        closer = gaps < self._gaps
        self._gaps[closer], self._nearest[closer] = gaps[closer], slot
        self._gaps[slot], self._nearest[slot] = gaps.min(), gaps.argmin()
        return slot

    def most_like(self, pixels: Pixels) -> int:
        """The slot, of a set that is not empty."""
        return int(self._gaps_to(thumbnail(pixels)[0]).argmin())

    def remove(self, slot: int) -> None:
        self._squares[slot] = self._gaps[slot] = np.inf
        for other in np.flatnonzero((self._nearest == slot) & np.isfinite(self._squares)):
            gaps = self._gaps_to(self._thumbnails[other])
            gaps[other] = np.inf
            self._gaps[other], self._nearest[other] = gaps.min(), gaps.argmin()

    def _gaps_to(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Mean squared differences, in grey levels."""
        return np.asarray(self._squares - 2 * (self._thumbnails @ values) + values @ values)


def thumbnail(pixels: Pixels) -> tuple[NDArray[np.float32], float]:
    """Its values, scaled so that squared distances are means, and the distance that noise gives."""
    rows, columns = (max(1, side // 256) for side in pixels.shape[:2])
    sparse = np.atleast_3d(pixels[::rows, ::columns])[..., :3]
    small = cv2.resize(sparse.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    values = np.broadcast_to(np.atleast_3d(small) - 128, (_SIDE, _SIDE, 3)).ravel()
    averaged = max(1.0, sparse.shape[0] * sparse.shape[1] / _SIDE**2)
    return values / np.float32(len(values) ** 0.5), _DRIFT**2 + 2 * _NOISE**2 / averaged
