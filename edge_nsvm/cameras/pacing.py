"""When to take the next frame, and when to try a failed thing again."""

import math

_CATCHING_UP_S = 1.0
_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 15.0


class RateLimit:
    """Lets `fps` frames a second through, on average. None lets all through."""

    def __init__(self, fps: float | None) -> None:
        self._period_s = 1 / fps if fps else 0.0
        self.due_s = -math.inf

    def allows(self, clock_s: float) -> bool:
        if clock_s < self.due_s - 1e-9:
            return False
        # Keeping to the schedule holds the mean rate; after a gap it starts afresh, with no burst.
        on_time = clock_s - self.due_s < self._period_s
        self.due_s = (self.due_s if on_time else clock_s) + self._period_s
        return True


class Playback:
    """Spaces frames out as their timestamps say. After a hold-up it goes on from there."""

    def __init__(self) -> None:
        self._start_s = -math.inf

    def wait_s(self, clock_s: float, now_s: float) -> float:
        if now_s > self._start_s + clock_s + _CATCHING_UP_S:
            self._start_s = now_s - clock_s
        return max(0.0, self._start_s + clock_s - now_s)


class Backoff:
    """Waits that double up to a limit."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._wait_s = _FIRST_RETRY_S

    def next_s(self) -> float:
        wait_s, self._wait_s = self._wait_s, min(2 * self._wait_s, _LONGEST_RETRY_S)
        return wait_s
