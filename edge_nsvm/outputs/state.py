"""What a zone shows once its verdicts have settled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from edge_nsvm.common.fields import Field, Fields, Kind
from edge_nsvm.models.result import Result
from edge_nsvm.outputs import names


@dataclass(frozen=True)
class State:
    """The label, and any counts of objects, once debounced."""

    label: str | None
    """None where the scene is unlike anything taught."""
    nearest: str
    confidence: float
    """With `nearest`, from the newest frame that had this label when the state began."""
    since_s: float
    """Unix time."""
    counts: Mapping[str, int] = field(hash=False)
    """Empty, unless the model locates objects."""
    fields: Fields = field(hash=False, repr=False)
    """All of this, and what else the head had found when the state began."""

    @classmethod
    def of(cls, result: Result, source: str, since_s: float) -> Self:
        fields: dict[Field, Any] = {
            names.state_among(tuple(result.scores)): result.label,
            names.UNKNOWN: result.unknown,
            names.NEAREST: result.nearest,
            names.CONFIDENCE: round(result.confidence, 4),
            names.SOURCE: source,
            names.SINCE: names.timestamp(since_s),
        }
        for found, value in names.findings(result).items():
            if found.kind is not Kind.DETAIL:
                fields[found] = round(value, 4) if isinstance(value, float) else value
        return cls(result.label, result.nearest, result.confidence, since_s, result.counts, fields)

    def shows(self, label: str) -> bool:
        """Whether the state is this class, or counts an object of it."""
        return label == self.label or bool(self.counts.get(label))
