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
        frame, fields = scene.frame, self.fields
        record = Record(
            frame.source,
            frame.index,
            scene.time_s,
            None,
            None,
            None,
            self.subject,
            scene.fields,
            fields,
            fields,
        )
        record.changed = changed
        scene.records.append(record)
        return record
