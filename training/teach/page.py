"""What differs between the tasks on the teaching page.

A task's package may have a module `page`, with a subclass of `Page` under that same name. Without
one, the task is taught from a folder of photos for each class.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from edge_nsvm.live.settings import Settings
from edge_nsvm.models.result import Result
from edge_nsvm.models.tasks import TASKS
from edge_nsvm.training.data.editable import editable
from edge_nsvm.training.teach.shelves import Shelf
from edge_nsvm.training.teach.store import PhotoStore


@dataclass(frozen=True)
class Correction:
    """A button that stores the picture on the screen, when its verdict is wrong."""

    button: str
    verdict: str
    right_class: str


@dataclass(frozen=True)
class Manner:
    """All that the page's script knows of a task."""

    title: str = "Teach it in three steps"
    steps: Sequence[str] = ("Add the classes.", "Capture photos of each.", "Press Train.")
    least_classes: int = 2
    """That must have photos, for Train to be worth a try."""
    points: bool = False
    """Whether labels are points tapped on whole frames, and not classes of pictures."""
    asks: bool = False
    """Whether the page, and a teacher, can propose the classes of unlabelled pictures."""
    offered: Mapping[str, str] | None = None
    """The only classes that can be added, each with its button. With None, any can."""
    doubtful: str = "Doubtful frames"
    correction: Correction | None = None


class Page:
    manner = Manner()
    has_profiles = False
    """Whether `--profile` applies."""

    def open(self, data: Path, doubtful: Path | None) -> PhotoStore:
        return PhotoStore(editable(data), doubtful)

    def missing(self, classes: Sequence[Shelf]) -> str:
        """What training still needs, in a sentence, if anything."""
        return ""

    def doubts(self, result: Result) -> bool:
        """Whether to keep the frame for a person to look at."""
        return result.unknown or result.confidence < Settings.doubtful_below

    def mistakes(self, result: Result, labels: Counter[str]) -> int:
        """`labels` has the photo's class, or the classes of its marks."""
        return int(result.label not in labels)


def find_page(task: str) -> Page:
    name = f"{TASKS[task].package}.page"
    kind: type[Page] = import_module(name).Page if find_spec(name) else Page
    return kind()
