"""Times the stages of one frame."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self._start = self._last = perf_counter()
        self._time_ms = {"total": 0.0}

    def lap(self, stage: str) -> None:
        """Add the time since the last lap to `stage`."""
        now = perf_counter()
        self._time_ms[stage] = self._time_ms.get(stage, 0.0) + (now - self._last) * 1e3
        self._last = now

    def stop(self) -> dict[str, float]:
        self._time_ms["total"] = (perf_counter() - self._start) * 1e3
        return self._time_ms
