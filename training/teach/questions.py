"""Choosing the unlabelled pictures to ask about, in a worker."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.data.frames import with_clip_frames
from edge_nsvm.training.distil.choice import (
    MAX_PICTURES,
    Suggestion,
    group_by_look,
    worth_labelling,
)
from edge_nsvm.training.distil.footage import Footage
from edge_nsvm.training.distil.networks import open_teacher
from edge_nsvm.training.teach.gathering import FLICKERING
from edge_nsvm.training.teach.intake import Intake
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.store import PhotoStore
from edge_nsvm.training.teach.worker import Standby, Worker
from edge_nsvm.zones import Zone

DAILY, _ASKED = 10, 36
"""How many are asked at a time once there is a model, and before that."""
_MOST_DOUBTFUL = 200
_GROUPS, _SHOWN_OF_A_GROUP = 8, 12
_MOST_LABELLED = 200
"""Of each class, the newest. More would slow the choice and hardly change it."""

_Groups: TypeAlias = list[list[Suggestion]]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Choice:
    folder: Path
    labelled: Dataset | None
    """None to group by look."""
    view: View
    teacher: str | None
    intake: Intake | None
    model: Model | None
    doubtful: Sequence[Path]

    def __call__(self, progress: Progress) -> _Groups:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.intake:
            self.intake(progress)
        pictures = list_images(self.folder)[-MAX_PICTURES:]
        teacher = open_teacher(self.teacher) if self.teacher else None
        how: dict[str, Any] = {"teacher": teacher, "view": self.view, "progress": progress}
        if self.labelled:
            labelled = with_clip_frames(self.labelled, self.view, progress)
            how |= {
                "model": self.model,
                "flickering": {p for p in pictures if FLICKERING in p.name},
            }
            pictures = [*pictures, *self.doubtful][-MAX_PICTURES:]
            return [worth_labelling(labelled, pictures, DAILY if self.model else _ASKED, **how)]
        groups = group_by_look(pictures, _GROUPS, **how)
        return [[Suggestion(path, "", 0) for path in group[:_SHOWN_OF_A_GROUP]] for group in groups]


class Questions:
    """A new request ends the one under way."""

    def __init__(
        self, store: PhotoStore, standby: Standby, footage: Footage | None, zones_path: Path
    ) -> None:
        self._zones_path = zones_path
        self._store, self._standby, self.footage = store, standby, footage
        self.sampled_for: Sequence[Zone] | None = None
        self._worker: Worker | None = None
        self._turn = threading.Lock()
        self.verdicts: dict[str, str] = {}
        """The key of the class that the model gave to each picture that was last asked about."""
        self.step = ""
        """What the worker is doing."""

    def intake(self, view: View, zones: Sequence[Zone]) -> Intake | None:
        """None if it has been done for these zones."""
        if not self.footage or zones == self.sampled_for:
            return None
        store = self._store
        return Intake(
            self.footage, zones, self._zones_path, view, store.unlabelled_folder, store.decided()
        )

    def choose(
        self, lesson: Lesson, zones: Sequence[Zone], model: Model | None, *, by_look: bool
    ) -> list[list[dict[str, Any]]]:
        """Groups of pictures, with the keys of their shelves and of their likely classes."""
        classes = [shelf for shelf in self._store.classes() if shelf.photos]
        if len(classes) < 2 and not by_look:
            raise EdgeNsvmError("two classes need a photo first. Start by naming groups")
        own = [
            (path, label)
            for label, shelf in enumerate(classes)
            for path in list(shelf.photos.values())[:_MOST_LABELLED]
        ]
        photos = {path: label for path, label in own if is_image(path)}
        labelled = Dataset(
            tuple(shelf.name for shelf in classes),
            tuple(photos),
            tuple(photos.values()),
            clips=tuple(pair for pair in own if pair[0] not in photos),
        )
        folder, intake = self._store.unlabelled_folder, self.intake(lesson.view, zones)
        doubtful = [
            path
            for path in self._store.doubtful().photos.values()
            if ("Z.zone-" in path.name) == bool(zones)
        ][:_MOST_DOUBTFUL]
        taught = None if by_look else labelled
        job = _Choice(folder, taught, lesson.view, lesson.teacher, intake, model, doubtful)
        self.cancel()
        with self._turn:
            self._worker = self._standby.take()
            try:
                groups = self._worker.run(job, self._report, _log.warning)
            finally:
                self.step = ""
            self.sampled_for = zones
        places = {
            path: {"shelf": shelf.key, "photo": key}
            for shelf in (self._store.unlabelled(), self._store.doubtful())
            for key, path in shelf.photos.items()
        }
        groups = [[each for each in group if each.path in places] for group in groups]
        keys: dict[str | None, str] = {shelf.name: shelf.key for shelf in classes}
        asked = (each for group in groups for each in group if model and not by_look)
        self.verdicts = {places[each.path]["photo"]: keys.get(each.verdict, "") for each in asked}
        return [
            [places[s.path] | {"likely": keys.get(s.label), "is_new": s.is_new} for s in group]
            for group in groups
        ]

    def cancel(self) -> None:
        if self._worker:
            self._worker.kill()

    def _report(self, step: str, done: int, total: int) -> None:
        self.step = f"{step}: {done} of {total}"
