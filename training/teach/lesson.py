"""What the Train button does, as a job for a worker and as the command that does the same."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_nsvm.common.progress import Progress
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_text, list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training import train
from edge_nsvm.training.teach.intake import Intake


@dataclass(frozen=True)
class Lesson:
    data: Path
    profile: str | None
    """None to choose by the photos."""
    view: View = field(default_factory=View)
    task: str = "classify"
    teacher: str | None = None
    unlabelled: Path | None = None
    """A folder of pictures for the teacher to label."""
    intake: Intake | None = None
    """What has yet to come into that folder."""

    def train(self, progress: Progress) -> tuple[Model, Sequence[str]]:
        """The model, and sentences on how it was validated."""
        options: dict[str, Any] = {}
        if self.task == "classify":
            if self.intake:
                self.intake(progress)
            options["profile"] = self.profile
            if self.teacher and self.unlabelled and list_images(self.unlabelled):
                options |= {"unlabelled": self.unlabelled, "teacher": self.teacher}
        trained = train(self.data, task=self.task, view=self.view, progress=progress, **options)
        return trained.model, trained.summary

    def command(self, model_path: Path) -> str:
        words, view = ["edge-nsvm", "train", str(self.data), "-o", str(model_path)], self.view
        if self.task != "classify":
            words += ["--task", self.task]
        elif self.profile:
            words += ["--profile", self.profile]
        if view.rotation:
            words += ["--rotate", str(view.rotation)]
        if view.flip:
            words.append("--flip")
        if view.crop != View().crop:
            words += ["--crop", ",".join(map(str, view.crop))]
        if self.teacher and self.unlabelled:
            words += ["--unlabelled", str(self.unlabelled), "--teacher", self.teacher]
        return as_text(shlex.join(words))
