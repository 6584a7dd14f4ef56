"""Making a reference from a camera's own frames, once they prove to show a fixed scene."""

import math

from edge_nsvm.inference.view import Follower, Reference, ViewState, reference_of
from edge_nsvm.pictures.frames import Image

LONGEST_WAIT_S = 10.0
_LOOKS = 3
"""In each wait. A hand-held camera then costs a look now and then, and not one a frame."""
_SWAY_S = 2.0


class Settling:
    """Waits for frames that stay the same for `wait_s`, and twice as long after each that did not.

    A hand-held camera or a conveyor may rest for a moment, but not for ever longer ones.
    """

    def __init__(self, wait_s: float) -> None:
        self.wait_s, self.restarts = wait_s, 0
        self._follower: Follower | None = None
        self._since_s = self._looked_s = -math.inf
        self._looks = 0

    def add(self, image: Image, clock_s: float) -> Reference | None:
        """The mean of the frames, once they have settled."""
        if 0 <= clock_s - self._looked_s < min(self.wait_s / _LOOKS, 1):
            return None
        self._looked_s = clock_s
        if follower := self._follower:
            state = follower.see(image)
            # A short wait cannot tell a slow belt from a swaying mast, so it allows neither.
            if state is ViewState.OK and (self.wait_s > _SWAY_S or not follower.pose):
                self._looks += 1
                follower.learn(image, self._looks)
                return follower.reference if clock_s - self._since_s >= self.wait_s else None
            self.restarts += 1
            self.wait_s = max(self.wait_s, min(2 * self.wait_s, LONGEST_WAIT_S))
        reference = reference_of(image)
        self._follower = None if reference is None else Follower(reference)
        self._since_s, self._looks = clock_s, 1
        return None
