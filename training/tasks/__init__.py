"""What a task brings to training. `models/tasks.py` is the table that names each task's package.

A package has a module `task`, which is a `Task`, and a module `page` for the teaching page.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

import click

from edge_nsvm.common.errors import OptionError
from edge_nsvm.common.progress import Progress
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.model import Model
from edge_nsvm.models.tasks import TASKS
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.evaluation.findings import Findings


@dataclass(frozen=True)
class Training:
    """What every task is told."""

    data: Path
    seed: int
    view: View
    device: str | None
    """The name of a board that the model must suit."""
    output: Path | None
    """Where the model will be saved."""
    progress: Progress


@dataclass(frozen=True)
class Trained:
    model: Model
    paths: Sequence[Path]
    """The photos that it learned from."""
    scope: str
    """What validation held out, and so what its accuracy predicts, in a sentence."""
    summary: tuple[str, ...]
    """What `train` tells the user."""

    @property
    def accuracy(self) -> float:
        """On held-out training photos, by the task's own measure."""
        return self.model.validation_accuracy


class Task(Protocol):
    FLAGS: Sequence[click.Option]
    """Its own options of `edge-nsvm train`. Each one's name is a keyword of `train`."""

    def train(self, training: Training, **options: Any) -> Trained: ...

    def options_of(self, model: Model) -> dict[str, Any]:
        """The keywords of `train` that give another model like this one."""

    def evaluate(self, data: Path, classifier: Classifier, progress: Progress) -> Findings: ...


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise OptionError(f"the task must be one of {', '.join(TASKS)}, not '{name}'")
    return cast(Task, import_module(f"{TASKS[name].package}.task"))
