"""Skipping frames that look like the last one classified."""

import math

from edge_nsvm.engine._engine import Gate
from edge_nsvm.pictures.frames import Image, View
from edge_nsvm.pictures.zones import Corners

DEFAULT_THRESHOLD = 8.0
RECHECK_S = 5.0

_WHOLE = View()


class MotionGate:
    """Passes a frame if any patch has moved by over `threshold` levels of 255 since one passed.

    One frame passes every `recheck_s` regardless, for changes that no patch's mean shows.
    """

    def __init__(self, threshold: float = DEFAULT_THRESHOLD, recheck_s: float = RECHECK_S) -> None:
        self._threshold, self._recheck_s = int(max(-1, min(threshold, 255))), recheck_s
        self._gate = Gate()
        self._passed_s = -math.inf

    def passes(
        self,
        image: Image,
        clock_s: float,
        view: View = _WHOLE,
        *,
        force: bool = False,
        corners: Corners | None = None,
    ) -> bool:
        """Only the zone and the view count. With `force` the frame passes, and is remembered."""
        threshold = -1 if force or clock_s - self._passed_s >= self._recheck_s else self._threshold
        if self._gate.passes(image, corners, view.rotation // 90, view.flip, view.edges, threshold):
            self._passed_s = clock_s
            return True
        return False
