"""Teaching an inspector on the page."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.heads.anomaly import ANOMALOUS, GOOD
from edge_nsvm.models.result import Result
from edge_nsvm.training.data.parts import holds_loose_photos
from edge_nsvm.training.teach import page
from edge_nsvm.training.teach.shelves import Shelf
from edge_nsvm.training.teach.store import PhotoStore

_LEAST_GOOD = 20


class Page(page.Page):
    manner = page.Manner(
        "Teach it what is normal",
        (
            f"Capture at least {_LEAST_GOOD} photos of good parts, in all the ways they may look.",
            "Press Train. Whatever is unlike them raises an alarm.",
            "If an alarm is wrong, press False alarm. It then trains again.",
        ),
        least_classes=1,
        offered={ANOMALOUS: "Add photos of faults (optional)"},
        doubtful="Alarms",
        correction=page.Correction("False alarm", ANOMALOUS, GOOD),
    )

    def open(self, data: Path, doubtful: Path | None) -> PhotoStore:
        store = super().open(data, doubtful)
        if GOOD not in (shelf.name.casefold() for shelf in store.classes()):
            if holds_loose_photos(store.data):
                # Beside a `good` folder, training would take them for faults.
                raise EdgeNsvmError(f"{data}: move the good photos into {data / GOOD} first")
            (store.root / GOOD).mkdir()
        # A folder's name is all that says whether its photos are good.
        store.fixed = {ANOMALOUS, *(shelf.name.casefold() for shelf in store.classes())}
        return store

    def missing(self, classes: Sequence[Shelf]) -> str:
        good = sum(len(shelf.photos) for shelf in classes if shelf.name != ANOMALOUS)
        return f"“{GOOD}” needs at least {_LEAST_GOOD} photos." if good < _LEAST_GOOD else ""

    def doubts(self, result: Result) -> bool:
        """Any alarm may be a false one, however confident."""
        return result.label == ANOMALOUS

    def mistakes(self, result: Result, labels: Counter[str]) -> int:
        return int((result.label == GOOD) != (GOOD in map(str.casefold, labels)))
