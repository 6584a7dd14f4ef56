"""A head is the part of a model that turns features into a result. Each task has its own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from edge_nsvm.backbone.settings import Backbone
from edge_nsvm.engine._engine import Engine
from edge_nsvm.engine.tables import Tables
from edge_nsvm.features.settings import FeatureSettings, Vocabulary
from edge_nsvm.models.result import Result


class Head(ABC):
    """Subclasses are frozen dataclasses, whose fields are their `stored` keys."""

    task: ClassVar[str]
    stored: ClassVar[Mapping[str, Any]]
    """Each key with its type, as in `schema.Record`."""
    tensor_prefix: ClassVar[str] = "head"
    validation_text: ClassVar[str]
    """A format that says what the model's `validation_accuracy` measures."""
    heat_text: ClassVar[str] = "Orange speaks for the nearest class, blue against."
    alarm: ClassVar[str | None] = None
    """The class that a page shows in red, with its heat map unasked."""

    vocabulary: Vocabulary = MappingProxyType({})
    """With none, the engine stops at the cells."""
    backbone: Backbone | None = None

    @property
    def sees_whole_frames(self) -> bool:
        """Whether it looks at the whole frame for any zone, which so needs no more pixels."""
        return False

    @abstractmethod
    def check(self, classes: int, features: FeatureSettings) -> None:
        """Raise EdgeNsvmError unless it is safe to run with these."""

    @abstractmethod
    def tables(self) -> Tables:
        """What the engine needs after the features."""

    def result(self, engine: Engine, classes: tuple[str, ...]) -> Result:
        """Of the frame that `engine` has just run."""
        return Result(*engine.verdict(classes))

    def counted(self, classes: tuple[str, ...]) -> tuple[str, ...]:
        """The keys of a result's `counts`."""
        return ()

    @abstractmethod
    def facts(self, classes: tuple[str, ...], features: FeatureSettings) -> dict[str, Any]:
        """Its keys of `info --json`."""

    @abstractmethod
    def lines(self, facts: Mapping[str, Any]) -> dict[str, str]:
        """Those facts for a person, by heading."""
