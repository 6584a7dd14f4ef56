"""A fourth task, whole: it tells a rough picture from a smooth one by its cells' mean."""

from dataclasses import dataclass
from typing import ClassVar

from edge_nsvm.models.heads import Head
from edge_nsvm.models.result import Result


@dataclass(frozen=True)
class Gauge(Head):
    task = "roughness"
    stored: ClassVar = {"limit": float}
    validation_text = "{:.0%} on the right side"

    limit: float

    def check(self, classes, features):
        assert classes == 2

    def tables(self):
        return {}

    def result(self, engine, classes):
        label = classes[int(engine.cell_maps()[0].mean() > self.limit)]
        scores = {name: float(name == label) for name in classes}
        return Result(label, label, 1.0, scores, scores, {"total": 0.1})

    def facts(self, classes, features):
        return {"limit": self.limit}

    def lines(self, facts):
        return {"limit": f"{self.limit:.1f}"}
