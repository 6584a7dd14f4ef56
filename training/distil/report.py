"""What a teacher gained, and how `train` says so."""

from dataclasses import dataclass

from edge_nsvm.training.tasks.classify.trainer import TrainedWords

_LISTED_CLASSES = 6


@dataclass(frozen=True)
class Taught:
    """Accuracies are means over classes, on held-out photos with the user's own labels."""

    trained: TrainedWords
    """What to use: the model that the teacher taught if `kept`, and otherwise the plain one."""
    kept: bool
    teacher: str
    pictures: int
    counts: tuple[int, ...]
    """How many of the pictures the teacher gave to each class. The others resembled none."""
    plain_accuracy: float
    taught_accuracy: float
    teacher_accuracy: float
    corrected: int
    """The pictures that the teacher is sure of, and that the plain model calls something else."""

    def summary(self) -> str:
        lines, used = [], sum(self.counts)
        if used:
            shares = sorted(zip(self.counts, self.trained.model.classes, strict=True), reverse=True)
            listed = [f"{count:,} {name}" for count, name in shares[:_LISTED_CLASSES]]
            listed += ["…"] * (len(shares) > _LISTED_CLASSES)
            lines.append(
                f"{self.teacher} labelled {used:,} of {self.pictures:,} varied unlabelled "
                f"pictures: {', '.join(listed)}."
            )
        if left := self.pictures - used:
            lines.append(
                f"The teacher left out {left:,} that look like none of the classes."
                if used
                else "The teacher left out all the footage, which looks like none of the classes. "
                "If your photos are of zones, give --zones."
            )
        lines.append(
            f"On {len(self.trained.held_out.labels):,} of your own photos, held out, "
            "the nearest class is right for "
            f"{self.plain_accuracy:.1%} without the teacher, {self.taught_accuracy:.1%} with it, "
            f"and {self.teacher_accuracy:.1%} for the teacher itself."
        )
        if not self.kept:
            lines.append("The teacher gained nothing beyond chance, so the plain model is kept.")
        elif gain := self.taught_accuracy - self.plain_accuracy:
            lines.append(f"The teacher gained {100 * gain:.1f} points.")
        else:
            lines.append(
                "Your photos cannot tell the two apart. The taught model is kept, since the plain "
                f"one contradicts the teacher on {self.corrected:,} pictures that it is sure of."
            )
        return "\n".join(lines)
