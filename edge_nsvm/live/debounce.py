"""From labels and counts that flicker to changes of state."""

from dataclasses import replace

from edge_nsvm.models.result import Result

DEFAULT_HOLD_S = 0.5
DEFAULT_UNKNOWN_S = 5.0
# Agreement undoes dissent three times as fast, so only values that differ from the state in over
# three frames of four end it, and two values that alternate do not take turns.
_AGREEMENT_WEIGHT = 3


class _Held:
    """A value that stands until others have held long enough, and the commonest takes over."""

    __slots__ = ("_dissent_s", "result", "rivals", "value")

    def __init__(self, value: object, result: Result) -> None:
        self.value, self.result = value, result
        self.rivals: dict[object, tuple[int, Result]] = {}
        self._dissent_s = 0.0

    def vote(self, value: object, result: Result, elapsed_s: float, hold_s: float) -> bool:
        """Whether another value has taken over."""
        if value == self.value:
            if self.rivals:
                self._dissent_s -= _AGREEMENT_WEIGHT * elapsed_s
                if self._dissent_s <= 0:
                    self.forget_rivals()
            return False
        # The clock starts at the first odd frame, so one alone is never enough, at any frame rate.
        if self.rivals:
            self._dissent_s += elapsed_s
        self.rivals[value] = self.rivals.get(value, (0, result))[0] + 1, result
        if self._dissent_s < hold_s:
            return False
        self.value, (_, self.result) = max(self.rivals.items(), key=lambda rival: rival[1][0])
        self.forget_rivals()
        return True

    def forget_rivals(self) -> None:
        self._dissent_s = 0.0
        self.rivals.clear()


class Debounce:
    """The state ends once other labels have held for `hold_s`; the commonest of them takes over.

    With a longer `unknown_s`, unknown frames end a state only once they have held for that long,
    and say nothing about it until then. Each class's count of objects is held as a label is.
    """

    def __init__(self, hold_s: float = DEFAULT_HOLD_S, unknown_s: float = 0.0) -> None:
        self._hold_s, self._unknown_s = hold_s, unknown_s
        self._clock_s = 0.0
        self._settled: Result | None = None
        self._counts: dict[str, _Held] = {}
        self.undecided = False
        """A change is pending."""

    def reset(self) -> None:
        """Take the next result at its word."""
        self._settled = None

    def settle(self, result: Result, clock_s: float) -> Result:
        """The result that began the present state: the same object for as long as that lasts."""
        elapsed_s, self._clock_s = clock_s - self._clock_s, clock_s
        settled = self._settled
        if settled is None:
            return self._begin(result)
        if (result.counts or settled.counts) and not (result.unknown or settled.unknown):
            self._label.forget_rivals()
            self._unknown.vote(False, result, elapsed_s, self._unknown_s)
            return self._settle_counts(result, settled, elapsed_s)
        if result.label == settled.label and not self.undecided:
            return settled
        return self._settle_label(result, settled, elapsed_s)

    def _begin(self, result: Result) -> Result:
        self._settled, self.undecided = result, False
        self._label, self._unknown = _Held(result.label, result), _Held(False, result)
        self._counts = {label: _Held(count, result) for label, count in result.counts.items()}
        return result

    def _settle_label(self, result: Result, settled: Result, elapsed_s: float) -> Result:
        patient = self._unknown_s > self._hold_s and not settled.unknown
        if patient and self._unknown.vote(result.unknown, result, elapsed_s, self._unknown_s):
            return self._begin(result)
        if not (patient and result.unknown) and self._label.vote(
            result.label, result, elapsed_s, self._hold_s
        ):
            return self._begin(self._label.result)
        self.undecided = bool(self._label.rivals or self._unknown.rivals)
        return settled

    def _settle_counts(self, result: Result, settled: Result, elapsed_s: float) -> Result:
        if result.counts.keys() != self._counts.keys():
            return self._begin(result)
        votes = [
            held.vote(result.counts[label], result, elapsed_s, self._hold_s)
            for label, held in self._counts.items()
        ]
        self.undecided = any(held.rivals for held in self._counts.values())
        if any(votes):
            counts = {name: held.result.counts[name] for name, held in self._counts.items()}
            # As in a frame's result: the class with the most objects, or else the last, "nothing".
            most = max(counts, key=counts.__getitem__)
            label = most if counts[most] else list(result.scores)[-1]
            self._settled = settled = replace(result, label=label, nearest=label, counts=counts)
        return settled
