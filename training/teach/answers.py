"""Photos that were labelled while a model was in use. Their names say so.

A label and what is known of it thus reach the disk in one step, and Undo takes both back.
"""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.distil.variety import VariedSet
from edge_nsvm.training.teach.shelves import Shelf, digest

MOST_CONFIRMED, _LEAST_OF_A_CLASS = 600, 30
_LOOK_PIXELS = 256 * 256


class Answer(StrEnum):
    """Each is the end of a file's stem."""

    CORRECTED = " (corrected)"
    CONFIRMED = " (confirmed)"
    """The camera gathered it, and the model had it right. No other photo is ever thinned out."""
    LABELLED = " (labelled)"
    """Any other: one that a person brought or chose."""

    def is_of(self, photo: Path) -> bool:
        return self in photo.name

    def name_for(self, photo: Path) -> str:
        stem = photo.stem
        for answer in Answer:
            stem = stem.replace(answer, "")
        return f"{stem}{self}{photo.suffix}"


def answers_digest(classes: Sequence[Shelf]) -> str:
    """It changes when an answer is given, changed or taken back. Empty if there is none."""
    given = [
        (shelf.name, key)
        for shelf in classes
        for key, path in shelf.photos.items()
        if any(answer.is_of(path) for answer in Answer)
    ]
    return digest(sorted(given)) if given else ""


def thin_out(classes: Sequence[Shelf], view: View, most: int = MOST_CONFIRMED) -> None:
    """Delete confirmed photos down to each class's share of `most`. The most varied stay."""
    share = max(most // max(len(classes), 1), _LEAST_OF_A_CLASS)
    for shelf in classes:
        confirmed = list(filter(Answer.CONFIRMED.is_of, shelf.photos.values()))
        if len(confirmed) <= share:
            continue
        varied, kept = VariedSet(share), dict[int | None, Path]()
        for path in confirmed:
            with suppress(EdgeNsvmError):
                kept[varied.offer(view.apply(read_image(path, area=_LOOK_PIXELS)))] = path
        kept.pop(None, None)
        for path in [path for path in confirmed if path not in kept.values()][
            share - len(confirmed) :
        ]:
            path.unlink(missing_ok=True)
