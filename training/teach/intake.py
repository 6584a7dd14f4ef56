"""Bringing the footage of `--unlabelled` onto the unlabelled shelf, in a worker."""

import json
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from filecmp import cmp
from pathlib import Path

from edge_nsvm.common.files import replacing, write_atomically
from edge_nsvm.common.progress import Progress
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.distil.footage import Footage, sample_footage
from edge_nsvm.training.teach.gathering import CAPACITY
from edge_nsvm.training.teach.history import free_path
from edge_nsvm.training.teach.shelves import content_digest, digest, stamp
from edge_nsvm.zones import Zone


@dataclass(frozen=True)
class Intake:
    """A list beside the copies says what has been brought. What is listed and gone has been
    labelled or discarded, and is not brought again."""

    footage: Footage
    zones: Sequence[Zone]
    zones_path: Path | None
    view: View
    shelf: Path
    decided: Sequence[Path]
    """The photos in the classes and in the trash, which the list may not know of."""

    def __call__(self, progress: Progress) -> None:
        """The copies replace the last sample's, and lie apart from what the cap may delete."""
        folder = self.shelf / "footage"
        folder.mkdir(parents=True, exist_ok=True)
        listing, brought = folder / ".brought", dict[str, str]()
        with suppress(OSError, ValueError):
            brought = json.loads(listing.read_bytes())
        gone = {key: name for key, name in brought.items() if not (folder / name).exists()}
        by_size, copies = defaultdict(list), dict[str, str]()
        for path in self.decided:
            by_size[stamp(path)[1]].append(path)
        names, whole = set(brought.values()), set(self.footage.photos)
        for path in sample_footage(
            self.footage,
            view=self.view,
            zones=self.zones,
            zones_path=self.zones_path,
            count=CAPACITY,
            progress=progress,
        ):
            key = content_digest(path) if path in whole else self._origin(path)
            if key in gone or any(cmp(path, other, False) for other in by_size[stamp(path)[1]]):
                continue
            if key not in brought:
                brought[key] = free_path(Path(path.name), lambda p: p.name in names).name
                names.add(brought[key])
                with replacing(folder / brought[key]) as draft:
                    shutil.copyfile(path, draft)
            copies[key] = brought[key]
        write_atomically(listing, json.dumps(gone | copies).encode())
        for stale in set(list_images(folder)) - {folder / name for name in copies.values()}:
            stale.unlink(missing_ok=True)

    def _origin(self, picture: Path) -> str:
        """A frame or a zone's picture is known by its name and its source, whatever the view."""
        files = (*self.footage.photos, *self.footage.videos)
        sources = (path for path in files if picture.name.startswith(path.stem[:40]))
        return digest([picture.stem, *(stamp(path)[1] for path in sources)])
