"""The least confidence at which each class is the label."""

from collections.abc import Iterable, Mapping, Sequence

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_taught, composed


def parse_thresholds(assignments: Iterable[str]) -> dict[str, float]:
    """From `CLASS=0.9` texts. Of two for one class, the later counts."""
    thresholds = {}
    for text in assignments:
        name, _, number = (part.strip() for part in text.rpartition("="))
        try:
            threshold = float(number)
        except ValueError:
            threshold = -1
        if not (name and 0 <= threshold <= 1):
            raise EdgeNsvmError(
                "--threshold takes a class and a confidence from 0 to 1, such as open=0.9, "
                f"not '{text}'"
            )
        thresholds[composed(name)] = threshold
    return thresholds


def decided_classes(model: Model) -> tuple[str, ...]:
    """Those that can have a threshold: all but a locating model's "nothing"."""
    return model.counted or model.classes


def checked_thresholds(thresholds: Mapping[str, float], classes: Sequence[str]) -> dict[str, float]:
    """By the names as `classes` spells them."""
    for name, threshold in thresholds.items():
        if as_taught(name, classes) not in classes:
            raise EdgeNsvmError(
                f"cannot set a threshold: there is no class '{name}', only: {', '.join(classes)}"
            )
        require_range(f"the threshold of '{name}'", threshold, 0, 1)
    return {as_taught(name, classes): threshold for name, threshold in thresholds.items()}


def thresholds_for(model: Model, thresholds: Mapping[str, float]) -> dict[str, float]:
    """Those that name a class of this model, where several models share them."""
    classes = decided_classes(model)
    return {name: each for name, each in thresholds.items() if as_taught(name, classes) in classes}
