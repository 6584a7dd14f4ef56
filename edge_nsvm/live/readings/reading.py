"""What lines, numbers and alerts have in common."""

from typing import Any

from edge_nsvm.common.fields import Field
from edge_nsvm.live.scene import Scene
from edge_nsvm.outputs import Record


class Reading:
    """`kept` is its part of what outlasts the run, which it keeps up to date."""

    def __init__(self, kind: Field, name: str, kept: dict[str, Any]) -> None:
        self.subject, self.kept = (kind, name), kept
        self.fields: dict[Field, Any] = {}
        """Replaced when they change, and never edited, as outputs hold on to them."""

    def report(self, scene: Scene, changed: bool) -> Record:
        record = Record(scene.frame.source, scene.frame.index, scene.time_s)
        record.subject, record.shared, record.changed = self.subject, scene.fields, changed
        record.added = record.held = self.fields
        scene.records.append(record)
        return record
