"""What the stages say of one subject in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from edge_nsvm.common.fields import Field, Fields, as_json, titled
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.models.result import Result
from edge_nsvm.outputs import names
from edge_nsvm.outputs.state import State
from edge_nsvm.pictures.zones import Corners
from edge_nsvm.zones import Zone

if TYPE_CHECKING:
    from edge_nsvm.inference.classifier import Classifier


@dataclass(eq=False, slots=True)
class Record:
    """The whole frame or one zone, or else a reading: a line, a number or an alert.

    Stages fill it in. Outputs read `fields` for each frame, or `message` for each piece of `news`.
    """

    source: str
    frame: int
    time_s: float
    """Unix time."""
    zone: Zone | None = None
    classifier: "Classifier | None" = field(default=None, repr=False)
    """The one that gives `result`. Use it only inside `Output.write`, as for `explain`."""
    corners: Corners | None = None
    """Where the zone lies in this frame."""
    ends: Corners | None = field(default=None, kw_only=True)
    """Where a line lies in this frame."""
    pose: ViewPose | None = field(default=None, kw_only=True)
    """What moves the model's crop in this frame, where there is no zone."""
    subject: tuple[Field, str] | None = None
    """What kind of thing it is about, and that thing's name. None for the whole frame."""
    shared: Fields = field(default_factory=dict)
    """The fields of the whole frame, which all its records have."""
    added: dict[Field, Any] = field(default_factory=dict)
    """Where a stage puts fields of its own."""
    held: Fields = field(default_factory=dict)
    """The fields that stand from one change to the next: the same object until then."""
    withheld: bool = False
    """The camera does not show this zone, so the result is unknown, whatever the model says."""
    gated: bool = False
    """The frame looked like the last one classified, and was not classified itself."""
    result: Result | None = None
    """None for a reading, and while there is no classifier. A gated frame repeats the last."""
    state: State | None = None
    """None exactly when `result` is."""
    undecided: bool = False
    """A change of state is pending."""
    changed: bool = False
    """This frame began `state`, or changed the reading."""
    news: bool = False
    """It has changed, or it is the one record that tells of a change in `shared`."""
    quiet: bool = False
    """It is one of a number's digits, and so is no sensor of its own."""
    muted: bool = False
    """A reading speaks for it, so its changes send no message."""
    hidden: bool = False
    """It is there for the stages, and reaches no output."""
    time_ms: dict[str, float] = field(default_factory=lambda: {"total": 0.0})
    """What it took: `total`, and one key per stage that ran, `gate` among them."""
    energy_mj: float = 0.0
    """Since the previous frame. A frame's zones share that in proportion to their time."""
    energy_source: str = ""

    @property
    def is_reading(self) -> bool:
        return self.subject is not None and self.zone is None

    def spend(self, stage: str, time_ms: float) -> None:
        self.time_ms[stage] = time_ms
        self.time_ms["total"] += time_ms

    def fields(self) -> dict[Field, Any]:
        """All that is known of it in this frame."""
        fields: dict[Field, Any] = {names.SOURCE: self.source, names.FRAME: self.frame}
        if self.subject:
            fields[self.subject[0]] = self.subject[1]
        if (result := self.result) and (state := self.state):
            fields |= {
                names.LABEL: result.label,
                names.UNKNOWN: result.label is None,
                names.NEAREST: result.nearest,
                names.CONFIDENCE: result.confidence,
                names.SCORES: dict(result.scores),
                names.STATE: state.label,
                names.CHANGED: self.changed,
                names.GATED: self.gated,
            }
            fields |= names.findings(result)
            if names.COUNTS in state.fields:
                fields[names.STATE_COUNTS] = state.fields[names.COUNTS]
        fields |= self.added
        fields.update(self.shared)
        fields[names.TIME] = names.timestamp(self.time_s)
        if self.is_reading:
            fields[names.CHANGED] = self.changed
        else:
            # Several times faster than round(ms, 4), which goes through decimal digits.
            fields[names.TIME_MS] = {key: round(ms * 1e4) / 1e4 for key, ms in self.time_ms.items()}
            fields[names.ENERGY] = round(self.energy_mj, 4)
            fields[names.ENERGY_SOURCE] = self.energy_source
        return fields

    def own(self) -> dict[Field, Any]:
        """What its head found in this frame, and what stages added."""
        return names.findings(self.result) | self.added if self.result else self.added

    def message(self) -> dict[Field, Any]:
        """What a receiver is told when it changes."""
        subject = dict([self.subject]) if self.subject else {}
        if self.is_reading:
            subject |= {names.SOURCE: self.source, names.SINCE: names.timestamp(self.time_s)}
        return {**subject, **titled(self.added), **self.held, **self.shared}

    def as_json(self) -> dict[str, Any]:
        """A line of `run --json`."""
        return as_json(self.fields())


def zone_totals(records: Sequence[Record]) -> dict[Field, Any]:
    """How many of a frame's zones show each class, zeros included, and how many are unknown."""
    totals: dict[str, int] = {}
    unknown = 0
    for record in records:
        if record.zone and record.result and (state := record.state) and not record.quiet:
            unknown += state.label is None
            for label in record.result.scores:
                totals[label] = totals.get(label, 0) + state.shows(label)
    return {names.TOTALS: totals, names.TOTAL_UNKNOWN: unknown} if totals else {}
