"""What a classifier says of one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from edge_nsvm.common.fields import Fields


@dataclass(frozen=True)
class Detection:
    """One object that a locating model found."""

    label: str
    x: float
    y: float
    """Its centre, as shares of the image's width and height, whatever the view or the zone."""
    confidence: float
    id: int | None = field(default=None, compare=False)
    """Its track, which the loop gives it in a video or from a camera."""


@dataclass(frozen=True)
class Result:
    """One type for all three tasks. `label` is always among the model's `classes`, or None.

    A locating model's label is the class with the most objects, or "nothing". An anomaly model's is
    "good" or "anomalous". Both are unknown only for a covered lens, or by a threshold.
    """

    label: str | None
    """The class, or None where the image is unlike anything taught or under its threshold."""
    nearest: str
    """The class with the highest score, even for an unknown image."""
    confidence: float
    """The calibrated probability of `nearest`, given that the image shows a taught class."""
    scores: Mapping[str, float]
    """Each class's decision value."""
    probabilities: Mapping[str, float]
    time_ms: Mapping[str, float]
    """`total`, and one key per stage that ran."""
    objects: tuple[Detection, ...] = ()
    """What a locating model found, the most confident first."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """The number of objects of each of the model's `counted` classes, zeros included."""
    anomaly: float | None = None
    """An anomaly model's score. Above 1, the image is anomalous."""
    fields: Fields = field(default_factory=dict)
    """Whatever else a head finds. Every output writes it."""

    @property
    def unknown(self) -> bool:
        return self.label is None
