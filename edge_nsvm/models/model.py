"""Everything that a model file holds. A `Model` that exists is safe to run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.settings import Backbone
from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.tables import Tables
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.models.heads import Head
from edge_nsvm.models.machine import Machine
from edge_nsvm.models.novelty import Known
from edge_nsvm.pictures.frames import View

TASKS = ("classify", "locate", "anomaly")


@dataclass(frozen=True, eq=False)
class Model:
    classes: tuple[str, ...]
    profile: str
    view: View
    features: FeatureSettings
    vocabulary: Vocabulary
    machine: Machine | None
    sharpness: float
    """Probabilities are the softmax of the scores times this."""
    known: Known | None
    photo_counts: tuple[int, ...]
    fingerprints: NDArray[np.uint8]
    """A row per training photo, or for a sample of them, by which `evaluate` finds duplicates."""
    validation_accuracy: float
    backbone: Backbone | None = None
    head: Head | None = None
    """To locate or to find anomalies, in place of the vocabulary, `machine` and `known`."""

    @property
    def task(self) -> str:
        """One of `TASKS`."""
        return self.head.task if self.head else "classify"

    @property
    def counted(self) -> tuple[str, ...]:
        """The keys of a result's `counts`: a locating model's classes, less the last, "nothing"."""
        return self.classes[:-1] if self.task == "locate" else ()

    def head_tables(self) -> Tables:
        """What the engine needs after the features."""
        names = "".join(name.replace("\0", "\ufffd") + "\0" for name in self.classes)
        classes = np.frombuffer(names.encode(errors="replace"), np.uint8)
        if self.head:
            return {"classes": classes} | self.head.tables()
        assert self.machine and self.known
        return {"classes": classes} | self.machine.tables(self.sharpness) | self.known.tables()

    def __post_init__(self) -> None:
        count, bins = len(self.classes), self.features.bins
        if len(set(self.classes)) != count or len(self.photo_counts) != count:
            raise EdgeNsvmError("each class must have a name of its own, and a count of photos")
        if self.head:
            if self.machine or self.known or self.backbone or self.vocabulary:
                raise EdgeNsvmError(f"a model for the task '{self.task}' cannot also classify")
            self.head.check(count)
        elif not (self.machine and self.known):
            raise EdgeNsvmError("the model has no classifier")
        elif self.machine.weights.shape != (bins, count) or self.known.slots.size != bins:
            raise EdgeNsvmError(f"the weights do not fit {count} classes and {bins} bins")
        if self.backbone and self.backbone.biases.size != count:
            raise EdgeNsvmError(f"the backbone's head does not fit {count} classes")
        if not self.head:
            self.features.check_vocabulary(self.vocabulary)
        require_range("sharpness", self.sharpness, 0, 1e30)
        require_range("the validation accuracy", self.validation_accuracy, 0, 1)
        kept = min(len(self.fingerprints), sum(self.photo_counts))
        require_array("fingerprints", self.fingerprints, np.uint8, (kept, 64))
