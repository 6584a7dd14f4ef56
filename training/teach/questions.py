"""Choosing the unlabelled pictures to ask about, in a worker."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.data.frames import with_clip_frames
from edge_nsvm.training.distil.choice import MAX_PICTURES, group_by_look, worth_labelling
from edge_nsvm.training.distil.footage import Footage
from edge_nsvm.training.distil.networks import open_teacher
from edge_nsvm.training.teach.intake import Intake
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.store import PhotoStore
from edge_nsvm.training.teach.worker import Standby, Worker
from edge_nsvm.zones import Zone

_ASKED = 36
_GROUPS, _SHOWN_OF_A_GROUP = 8, 12
_MOST_LABELLED = 200
"""Of each class, the newest. More would slow the choice and hardly change it."""

_Groups: TypeAlias = list[list[tuple[Path, str | None]]]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Choice:
    folder: Path
    labelled: Dataset | None
    """None to group by look."""
    view: View
    teacher: str | None
    intake: Intake | None

    def __call__(self, progress: Progress) -> _Groups:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.intake:
            self.intake(progress)
        pictures = list_images(self.folder)[-MAX_PICTURES:]
        teacher = open_teacher(self.teacher) if self.teacher else None
        how: dict[str, Any] = {"teacher": teacher, "view": self.view, "progress": progress}
        if self.labelled:
            labelled = with_clip_frames(self.labelled, self.view, progress)
            return [[(s.path, s.label) for s in worth_labelling(labelled, pictures, _ASKED, **how)]]
        groups = group_by_look(pictures, _GROUPS, **how)
        return [[(path, None) for path in group[:_SHOWN_OF_A_GROUP]] for group in groups]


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
        self, lesson: Lesson, zones: Sequence[Zone], *, by_look: bool
    ) -> list[list[tuple[str, str | None]]]:
        """Groups of keys on the unlabelled shelf, each with its likely class's key, if any."""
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
            tuple(shelf.key for shelf in classes),
            tuple(photos),
            tuple(photos.values()),
            clips=tuple(pair for pair in own if pair[0] not in photos),
        )
        folder, intake = self._store.unlabelled_folder, self.intake(lesson.view, zones)
        job = _Choice(folder, None if by_look else labelled, lesson.view, lesson.teacher, intake)
        self.cancel()
        with self._turn:
            self._worker = self._standby.take()
            try:
                groups = self._worker.run(job, self._report, _log.warning)
            finally:
                self.step = ""
            self.sampled_for = zones
        keys = {path: key for key, path in self._store.unlabelled().photos.items()}
        return [[(keys[path], label) for path, label in group if path in keys] for group in groups]

    def cancel(self) -> None:
        if self._worker:
            self._worker.kill()

    def _report(self, step: str, done: int, total: int) -> None:
        self.step = f"{step}: {done} of {total}"
