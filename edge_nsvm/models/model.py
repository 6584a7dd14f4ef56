"""Everything that a model file holds. A `Model` that exists is safe to run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import REFERENCE_BYTES
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.features.settings import FeatureSettings
from edge_nsvm.models.heads import Head
from edge_nsvm.pictures.frames import View


def class_tables(classes: Sequence[str]) -> Tables:
    names = "".join(name.replace("\0", "\ufffd") + "\0" for name in classes)
    return {"classes": np.frombuffer(names.encode(errors="replace"), np.uint8)}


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
    reference: NDArray[np.uint8] | None = None
    """The background that its photos share, if they do."""
    blank_greys: tuple[int, int] | None = None
    """The least and the most grey at which a blank frame is like its photos, and no covered lens.

    The first is the higher where there is no such grey. With None, every frame is judged.
    """

    @property
    def task(self) -> str:
        return self.head.task

    @property
    def counted(self) -> tuple[str, ...]:
        """The keys of a result's `counts`."""
        return self.head.counted(self.classes)

    def tables(self) -> Tables:
        """All that the engine needs."""
        tables = self.features.tables(self.head.vocabulary) | self.view.tables()
        own = {} if self.reference is None else {"reference": self.reference}
        return tables | own | self.head_tables()

    def head_tables(self) -> Tables:
        """What the engine needs after the features."""
        greys = self.blank_greys and np.array(self.blank_greys, np.int32)
        return class_tables(self.classes) | named("view", blank_greys=greys) | self.head.tables()

    def __post_init__(self) -> None:
        count = len(self.classes)
        if len(set(self.classes)) != count or len(self.photo_counts) != count:
            raise EdgeNsvmError("each class must have a name of its own, and a count of photos")
        self.head.check(count, self.features)
        require_range("the validation accuracy", self.validation_accuracy, 0, 1)
        if self.reference is not None:
            require_array("the reference", self.reference, np.uint8, (REFERENCE_BYTES,))
        if self.blank_greys is not None:
            require_array("blank_greys", np.array(self.blank_greys, np.int32), np.int32, (2,))
        kept = min(len(self.fingerprints), sum(self.photo_counts))
        require_array("fingerprints", self.fingerprints, np.uint8, (kept, 64))
