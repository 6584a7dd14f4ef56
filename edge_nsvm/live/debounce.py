"""From labels that flicker to changes of state."""

from edge_nsvm.inference.result import Result

DEFAULT_HOLD_S = 0.5
# Agreement undoes dissent three times as fast, so only labels that differ from the state in over
# three frames of four end it, and two labels that alternate do not take turns.
_AGREEMENT_WEIGHT = 3


class Debounce:
    """The state ends once other labels have held for `hold_s`; the commonest of them takes over."""

    def __init__(self, hold_s: float = DEFAULT_HOLD_S) -> None:
        self._hold_s = hold_s
        self._clock_s = self._dissent_s = 0.0
        self._settled: Result | None = None
        self._rivals: dict[str | None, tuple[int, Result]] = {}

    @property
    def undecided(self) -> bool:
        return bool(self._rivals)

    def reset(self) -> None:
        """Take the next result at its word."""
        self._settled = None

    def settle(self, result: Result, clock_s: float) -> Result:
        """The result that began the present state."""
        elapsed_s, self._clock_s = clock_s - self._clock_s, clock_s
        if self._settled is None:
            return self._begin(result)
        if result.label == self._settled.label:
            self._dissent_s -= _AGREEMENT_WEIGHT * elapsed_s
            return self._begin(self._settled) if self._dissent_s <= 0 else self._settled
        # The clock starts at the first odd frame, so one alone is never enough, at any frame rate.
        if self._rivals:
            self._dissent_s += elapsed_s
        votes, _ = self._rivals.get(result.label, (0, result))
        self._rivals[result.label] = votes + 1, result
        if self._dissent_s >= self._hold_s:
            return self._begin(max(self._rivals.values(), key=lambda rival: rival[0])[1])
        return self._settled

    def _begin(self, result: Result) -> Result:
        self._settled, self._dissent_s = result, 0.0
        self._rivals.clear()
        return result
