"""Bringing the footage of `--unlabelled` onto the unlabelled shelf, in a worker."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm.common.files import replacing
from edge_nsvm.common.progress import Progress
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.distil.footage import Footage, sample_footage
from edge_nsvm.training.teach.gathering import CAPACITY
from edge_nsvm.zones import Zone


@dataclass(frozen=True)
class Intake:
    footage: Footage
    zones: Sequence[Zone]
    view: View
    shelf: Path
    taken: frozenset[str]
    """The names of files that have a class, and need not come from the footage again."""

    def __call__(self, progress: Progress) -> None:
        """The copies replace the last sample's, and lie apart from what the cap may delete."""
        folder = self.shelf / "footage"
        folder.mkdir(parents=True, exist_ok=True)
        sample = sample_footage(
            self.footage, view=self.view, zones=self.zones, count=CAPACITY, progress=progress
        )
        uses = Counter(path.name for path in sample)
        names = (f"{p.parent.name}_{p.name}" if uses[p.name] > 1 else p.name for p in sample)
        copies = {folder / n: p for n, p in zip(names, sample, strict=True) if n not in self.taken}
        for copy, path in copies.items():
            with replacing(copy) as draft:
                shutil.copyfile(path, draft)
        for stale in set(list_images(folder)) - set(copies):
            stale.unlink(missing_ok=True)
