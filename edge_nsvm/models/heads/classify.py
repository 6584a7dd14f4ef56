"""The head that names a picture: words, the nSVM, and what counts as unknown."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from edge_nsvm.backbone.settings import Backbone
from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.tables import Tables
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.models.heads import Head
from edge_nsvm.models.looks import Looks
from edge_nsvm.models.machine import Machine
from edge_nsvm.models.novelty import Known
from edge_nsvm.models.schema import TENSOR, TENSORS, Maybe, Record, all_of

_MACHINE = Record(
    "edge_nsvm.models.machine:Machine",
    {"kernel": str, **all_of(TENSOR, "weights scales biases"), **all_of(float, "gamma gain")},
)
_KNOWN = Record(
    "edge_nsvm.models.novelty:Known",
    {
        **all_of(TENSOR, "slots gains centre axes shrink points residuals reaches limits"),
        "strangeness": Maybe(TENSOR),
        "least_detail": int,
        "score_weight": float,
        "leads": Maybe(TENSOR),
    },
)
_LOOKS = Record(
    "edge_nsvm.models.looks:Looks",
    all_of(TENSOR, "vectors weights biases") | all_of(float, "gamma word_share"),
)
_BACKBONE = Record(
    "edge_nsvm.backbone.settings:Backbone",
    {
        "name": str,
        "network": Record("edge_nsvm.backbone.settings:Network", all_of(TENSOR, "graph levels")),
        **all_of(TENSOR, "weights biases"),
        **all_of(float, "word_share sharpness threshold unsure_share"),
        **all_of(bool, "cascade judges_unknown"),
    },
)


@dataclass(frozen=True, eq=False)
class Nsvm(Head):
    task = "classify"
    stored: ClassVar = {
        "vocabulary": TENSORS,
        "machine": _MACHINE,
        "sharpness": float,
        "known": _KNOWN,
        "backbone": Maybe(_BACKBONE),
        "looks": Maybe(_LOOKS),
    }
    tensor_prefix = ""
    validation_text = "{:.1%} mean class accuracy, by the nearest class"

    vocabulary: Vocabulary = field()
    machine: Machine
    inverse_temperature: float
    """Probabilities are the softmax of the scores times this."""
    known: Known
    backbone: Backbone | None = None
    looks: Looks | None = None

    def check(self, classes: int, features: FeatureSettings) -> None:
        bins = features.bins
        if (
            not bins
            or self.machine.weights.shape != (bins, classes)
            or self.known.slots.size != bins
        ):
            raise EdgeNsvmError(f"the weights do not fit {classes} classes and {bins} bins")
        if self.backbone and self.backbone.biases.size != classes:
            raise EdgeNsvmError(f"the backbone's weights do not fit {classes} classes")
        if self.looks and not (
            self.looks.biases.size == classes and isinstance(features, FastSettings)
        ):
            raise EdgeNsvmError(f"the looks do not fit {classes} classes and these features")
        features.check_vocabulary(self.vocabulary)
        require_range("the inverse temperature", self.inverse_temperature, 0, 1e30)

    def tables(self) -> Tables:
        looks = self.looks.tables() if self.looks else {}
        return self.machine.tables(self.inverse_temperature) | self.known.tables() | looks

    def facts(self, classes: tuple[str, ...], features: FeatureSettings) -> dict[str, Any]:
        used = {block.channel for block in features.blocks}
        facts: dict[str, Any] = {
            "kernel": self.machine.kernel,
            "bins": features.bins,
            "looks": len(self.looks.vectors) if self.looks else 0,
            "words": {name: c.words for name, c in features.channels.items() if name in used},
        }
        if backbone := self.backbone:
            plain = ("name", "word_share", "cascade", "threshold", "unsure_share")
            sizes = {"features": len(backbone.weights), "size_bytes": backbone.network.graph.size}
            facts["backbone"] = {name: getattr(backbone, name) for name in plain} | sizes
        return facts

    def lines(self, facts: Mapping[str, Any]) -> dict[str, str]:
        lines = {
            "words": ", ".join(f"{count:,} {name}" for name, count in facts["words"].items()),
            "classifier": f"{facts['kernel']} nSVM, {facts['bins']:,} float16 weights a class",
        }
        if self.looks:
            say = 1 - self.looks.word_share
            lines["layout"] = f"{facts['looks']} further vectors, with {say:.0%} of the say"
        if backbone := self.backbone:
            unsure = f"frames under {backbone.threshold:.0%} confidence"
            unsure += f" ({backbone.unsure_share:.0%} of held-out photos)"
            when = unsure if backbone.cascade else "every frame"
            lines["backbone"] = f"{backbone.name}, {len(backbone.weights):,} features, on {when}"
        return lines
