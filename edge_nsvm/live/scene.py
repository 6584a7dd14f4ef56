"""One frame on its way through the stages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from edge_nsvm.cameras.source import Frame
from edge_nsvm.common.fields import Field
from edge_nsvm.outputs.record import Record
from edge_nsvm.zones.zone import Point

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


@dataclass(slots=True)
class Scene:
    frame: Frame
    time_s: float
    """Unix time."""
    records: list[Record]
    """One for each zone, or one for the whole frame. Stages append those of readings."""
    fields: dict[Field, Any]
    """Of the whole frame. Every record has them, and a change in one with a title is news."""
    previous: Mapping[object, Record]
    """The last frame's zones, by `subject`. There are none after an outage, or in a new file."""
    classifier: "Classifier | None"
    """That of the whole frame, and of zones with none of their own."""
    follow: Callable[[Point], Point] | None = None
    """Where a point that was drawn on the reference lies in this frame, if the camera has moved."""


Stage: TypeAlias = Callable[[Scene], None]
