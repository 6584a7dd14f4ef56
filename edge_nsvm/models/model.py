"""Everything that a model file holds. A `Model` that exists is safe to run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.tables import Tables
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.models.heads import Head
from edge_nsvm.pictures.frames import View


@dataclass(frozen=True, eq=False)
class Model:
    classes: tuple[str, ...]
    profile: str
    view: View
    features: FeatureSettings
    head: Head
    photo_counts: tuple[int, ...]
    fingerprints: NDArray[np.uint8]
    """A row per training photo, or for a sample of them, by which `evaluate` finds duplicates."""
    validation_accuracy: float

    @property
    def task(self) -> str:
        return self.head.task

    @property
    def counted(self) -> tuple[str, ...]:
        """The keys of a result's `counts`."""
        return self.head.counted(self.classes)

    def tables(self) -> Tables:
        """All that the engine needs."""
        return self.features.tables(self.head.vocabulary) | self.view.tables() | self.head_tables()

    def head_tables(self) -> Tables:
        """What the engine needs after the features."""
        names = "".join(name.replace("\0", "\ufffd") + "\0" for name in self.classes)
        classes = np.frombuffer(names.encode(errors="replace"), np.uint8)
        return {"classes": classes} | self.head.tables()

    def __post_init__(self) -> None:
        count = len(self.classes)
        if len(set(self.classes)) != count or len(self.photo_counts) != count:
            raise EdgeNsvmError("each class must have a name of its own, and a count of photos")
        self.head.check(count, self.features)
        require_range("the validation accuracy", self.validation_accuracy, 0, 1)
        kept = min(len(self.fingerprints), sum(self.photo_counts))
        require_array("fingerprints", self.fingerprints, np.uint8, (kept, 64))
