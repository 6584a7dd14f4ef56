"""What an evaluation found. Each task makes these, and nothing after that asks which it was."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.evaluation.metrics import CalibrationBin


class Headline(NamedTuple):
    name: str
    value: str
    remark: str


@dataclass(frozen=True)
class Cell:
    text: str
    shares: tuple[float, ...] = ()
    """A page shows these as bars, or as shading."""
    look: Literal["", "bar", "right", "wrong", "bars", "bars in-use"] = ""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    """How to read it."""
    headings: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    matrix: bool = False
    """Its first columns are named as its rows are."""


@dataclass(frozen=True)
class Figure:
    path: Path
    caption: str
    draw: Callable[[Pixels, Pixels], Sequence[Pixels]]
    """From the photo and a thumbnail of its view, the pictures to show."""
    pose: ViewPose | None = None
    """By which the model's crop moved. The photo is moved back before it is drawn."""


@dataclass(frozen=True)
class Gallery:
    title: str
    note: str
    figures: Sequence[Figure]
    """The worst first."""
    drawn: int = 60
    """How many are shown large, and drawn on."""


@dataclass(frozen=True)
class Findings:
    summary: Any
    """Its attributes are the keys of `evaluate --json`. `skipped` names the unreadable photos."""
    headlines: Sequence[Headline]
    tables: Sequence[Table] = ()
    advice: Sequence[str] = ()
    galleries: Sequence[Gallery] = ()
    calibration: Sequence[CalibrationBin] = ()


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def bar(share: float | None) -> Cell:
    return Cell(percent(share), (share or 0,), "bar")


def on_duplicates(fingerprints: Sequence[Pixels], model: Model) -> list[str]:
    """Where all photos look alike, only the very same picture is worth a word."""
    taught = {row.tobytes() for row in model.fingerprints}
    if seen := sum(row.tobytes() in taught for row in fingerprints):
        return [
            f"The model learned from {seen} of these {len(fingerprints)} photos, which flatters "
            "the figures. Test on photos taken at another time."
        ]
    return []
