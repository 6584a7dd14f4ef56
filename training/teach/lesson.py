"""What the Train button does, as a job for a worker and as the command that does the same."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_nsvm.common.progress import Progress
from edge_nsvm.models.model import Model
from edge_nsvm.models.tasks import DEFAULT_TASK
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training import train
from edge_nsvm.training.teach.intake import Intake


@dataclass(frozen=True)
class Outcome:
    model: Model | None
    """None if the live one is to stay."""
    notes: Sequence[str] = ()
    """What `train` says of it."""
    news: str = ""
    """How it compares with the live one."""


@dataclass(frozen=True)
class Lesson:
    data: Path
    task: str
    view: View
    profile: str | None = None
    like: Path | None = None
    teacher: str | None = None
    unlabelled: Path | None = None
    """A folder of pictures for the teacher to label."""
    intake: Intake | None = None
    """What has yet to come into that folder."""

    def train(self, progress: Progress) -> Outcome:
        if self.intake:
            self.intake(progress)
        options = self._options()
        if self.unlabelled and not list_images(self.unlabelled):
            del options["unlabelled"], options["teacher"]
        trained = train(self.data, task=self.task, view=self.view, progress=progress, **options)
        return Outcome(trained.model, trained.summary)

    def command(self, model_path: Path) -> str:
        view = self.view
        flags = {
            "task": self.task != DEFAULT_TASK and self.task,
            **self._options(),
            "rotate": view.rotation,
            "crop": view.crop != View().crop and ",".join(map(str, view.crop)),
        }
        words = ["edge-nsvm", "train", self.data, "-o", model_path, *["--flip"] * view.flip]
        words += [word for flag, value in flags.items() if value for word in (f"--{flag}", value)]
        return shlex.join(map(str, words))

    def _options(self) -> dict[str, Any]:
        taught = {"unlabelled": self.unlabelled, "teacher": self.teacher} if self.unlabelled else {}
        return {"profile": self.profile, "like": self.like, **taught}
