"""What a classifier says of one image."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    label: str | None
    """The class, or None where the image is unlike anything taught."""
    nearest: str
    """The class with the highest score, even for an unknown image."""
    confidence: float
    """The calibrated probability of `nearest`, given that the image shows a taught class."""
    scores: Mapping[str, float]
    """Each class's decision value."""
    probabilities: Mapping[str, float]
    time_ms: Mapping[str, float]
    """`total`, and one key per stage that ran."""

    @property
    def unknown(self) -> bool:
        return self.label is None
