"""What the Train button does, as a job for a worker and as the command that does the same."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_nsvm.common.progress import Progress
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.folders import as_text, list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training import train
from edge_nsvm.training.tasks.classify.cautions import chance_level
from edge_nsvm.training.teach.intake import Intake

_log = logging.getLogger(__name__)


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
        if self.task != "classify":
            return self._train_head(progress)
        trained = train(self.data, profile=self.profile, view=self.view, progress=progress)
        notes = [trained.scope]
        if self.intake:
            self.intake(progress)
        if self.teacher and self.unlabelled and list_images(self.unlabelled):
            from edge_nsvm.training.distil.footage import find_footage, sample_footage
            from edge_nsvm.training.distil.networks import open_teacher
            from edge_nsvm.training.distil.student import add_teacher

            footage = find_footage([self.unlabelled])
            pictures = sample_footage(footage, view=trained.model.view, progress=progress)
            taught = add_teacher(trained, pictures, open_teacher(self.teacher), progress=progress)
            notes += taught.summary().splitlines()
            trained = taught.trained
        counts, held_out = trained.model.photo_counts, len(trained.held_out_scores)
        if caution := chance_level(trained.accuracy, counts, held_out):
            _log.warning("Warning: %s", caution)
        return trained.model, notes

    def _train_head(self, progress: Progress) -> tuple[Model, Sequence[str]]:
        from edge_nsvm.training.tasks import anomaly, locate

        head = locate if self.task == "locate" else anomaly
        trained = head.train(self.data, view=self.view, progress=progress)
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
