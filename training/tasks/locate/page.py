"""Teaching a model to find and count, on the page."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from edge_nsvm.models.result import Result
from edge_nsvm.training.tasks.locate.store import ObjectStore
from edge_nsvm.training.teach import page
from edge_nsvm.training.teach.shelves import Shelf

_LEAST_OBJECTS = 5


class Page(page.Page):
    manner = page.Manner(
        "Teach it to find and count",
        (
            "Add a class for each kind of object.",
            "Press Tap objects, and tap each one in several pictures.",
            "Press Train.",
        ),
        least_classes=1,
        points=True,
    )

    def open(self, data: Path, doubtful: Path | None) -> ObjectStore:
        return ObjectStore(data, doubtful)

    def missing(self, classes: Sequence[Shelf]) -> str:
        for shelf in (kinds := [shelf for shelf in classes if shelf.is_class]):
            if shelf.objects < _LEAST_OBJECTS:
                return f"Tap at least {_LEAST_OBJECTS} of “{shelf.name}”, in two pictures or more."
        return "" if kinds else "Add a class for each kind of object."

    def doubts(self, result: Result) -> bool:
        return False

    def mistakes(self, result: Result, labels: Counter[str]) -> int:
        found = Counter(result.counts)
        return (found - labels).total() + (labels - found).total()
