"""Which file holds a folder's model, and whether that model knows the folder's photos."""

import itertools
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import check_writable, write_atomically
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.duplicates import FINGERPRINT_BYTES, fingerprint
from edge_nsvm.training.teach.shelves import Shelf, content_digest, digest, stamp
from edge_nsvm.training.teach.store import PhotoStore

Standing: TypeAlias = Literal["untrained", "current", "outdated", "deleted", "replaced"]

KEPT_MODELS = 10
_PHOTOS_TO_RECOGNISE_BY = 12
_ROUNDING = 3
"""By which two decoders' fingerprints of one photo may differ."""

_log = logging.getLogger(__name__)


class ModelFile:
    """Unless the user `named` the path, another folder's model there is left alone.

    The folder keeps a receipt of the last training: a digest of the model, and one of the photos.
    It also keeps the last few models that were replaced.
    """

    def __init__(self, store: PhotoStore, path: Path, *, named: bool) -> None:
        self._store, self._wanted, self._named = store, path, named
        self._receipt = store.data / ".taught"
        self._kept = store.data / ".models"
        self.path = path
        self.path = self.choose_path()
        self.model = load_model(self.path) if self.path.exists() else None
        self._stamp = stamp(self.path)
        receipt = self._receipted(self.path)
        self._photos = self.model and (receipt[0] if receipt else self._presumed(self.model))
        self._plain = "plain" in receipt

    def choose_path(self) -> Path:
        """Where the next model may be written."""
        path = self._wanted
        if not self._named:
            stem = self._store.data.resolve().name
            stems = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
            spares = []
            for spare in (path.with_name(f"{stem}{path.suffix}") for stem in stems):
                spares.append(spare)
                if not spare.exists():
                    break
            own = (each for each in (path, *spares) if each.exists() and self._is_own(each))
            path = next(own, spares[-1] if path.exists() else path)
        check_writable(path)
        if path != self.path:
            _log.info("The model of %s is %s. Give that to `run` with -m.", self._store.data, path)
        return path

    def save(self, model: Model, path: Path, photos: str, *, plain: bool) -> None:
        """`photos` is their digest from before the training. A `plain` one had no options."""
        if path.exists():
            self._kept.mkdir(exist_ok=True)
            number = max((int(each.stem) for each in self.earlier()), default=0) + 1
            write_atomically(self._kept / f"{number}.nsvm", path.read_bytes())
        self._replace(model, path, photos, plain)
        for old in self.earlier()[:-KEPT_MODELS]:
            old.unlink()

    def earlier(self) -> list[Path]:
        """Oldest first. They are numbered, as a Pi's clock may be wrong."""
        kept = (path for path in self._kept.glob("*.nsvm") if path.stem.isdecimal())
        return sorted(kept, key=lambda path: int(path.stem))

    def go_back(self) -> None:
        if not (earlier := self.earlier()):
            raise EdgeNsvmError("no earlier model is kept")
        self._replace(load_model(earlier[-1]), self.path, "earlier", self._plain)
        earlier[-1].unlink()

    def _replace(self, model: Model, path: Path, photos: str, plain: bool) -> None:
        save_model(model, path)
        self.model, self.path, self._stamp, self._photos = model, path, stamp(path), photos
        self._plain = plain
        with suppress(EdgeNsvmError):  # Without it, the next start goes by the files' times.
            receipt = f"{content_digest(path)} {photos}{' plain' * plain}\n"
            write_atomically(self._receipt, receipt.encode())

    def has_options(self, task: str) -> bool:
        """Whether the file holds choices to keep. What the photos chose, they may choose again."""
        is_plain = self._plain and stamp(self.path) == self._stamp
        return bool(self.model and self.model.task == task and self.path.exists() and not is_plain)

    def standing(self, photos: str) -> Standing:
        if self.model is None:
            return "untrained"
        if stamp(self.path) != self._stamp:
            return "replaced" if self.path.exists() else "deleted"
        return "current" if photos == self._photos else "outdated"

    def _receipted(self, path: Path) -> list[str]:
        with suppress(OSError, ValueError):
            model, *rest = self._receipt.read_text("ascii").split()
            if model == content_digest(path):
                return rest
        return []

    def _presumed(self, model: Model) -> str | None:
        """For a model that `train` wrote: its counts fit, and nothing has changed since."""
        shelves = [shelf for shelf in self._store.classes() if shelf.photos]
        counts = dict(zip(model.classes, model.photo_counts, strict=True))
        paths = [path for shelf in shelves for path in (shelf.folder, *shelf.photos.values())]
        if not shelves or {shelf.name for shelf in shelves} != {n for n in counts if counts[n]}:
            return None
        if max(path.lstat().st_ctime_ns for path in paths) > self.path.stat().st_mtime_ns:
            return None
        for shelf in shelves:
            count = counts[shelf.name]
            if count != len(shelf.photos) and count != sum(map(_reads, shelf.photos.values())):
                return None
        return photos_digest(shelves)

    def _is_own(self, path: Path) -> bool:
        """Whether the model there was trained on this folder. It has its photos' fingerprints."""
        if self._receipted(path):
            return True
        model = load_model(path)
        oldest = (reversed(list(shelf.photos.values())) for shelf in self._store.classes())
        in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*oldest)))
        for photo in itertools.islice(in_turn, _PHOTOS_TO_RECOGNISE_BY):
            with suppress(EdgeNsvmError):
                pixels = read_image(photo, levels=model.view.levels)
                if find_learned(model, [fingerprint(model.view.apply(pixels))]):
                    return True
        return False


def find_learned(model: Model, seen: Sequence[NDArray[np.uint8]]) -> set[int]:
    """The places of the fingerprints whose photos it was trained on.

    A fixed camera's photos look alike, so each of its own stands for one: the first of the nearest.
    """
    prints, found = np.array(seen, np.int16).reshape(-1, FINGERPRINT_BYTES), set[int]()
    for row in model.fingerprints:
        gaps = np.abs(prints - row).max(1)
        near = set(np.flatnonzero(gaps <= _ROUNDING).tolist()) - found
        found.update(sorted(near, key=lambda place: (gaps[place], place))[:1])
    return found


def photos_digest(classes: Sequence[Shelf]) -> str:
    """It changes when a photo is added, removed, edited or given another class."""
    return digest(part for s in classes if s.photos for part in (s.name, *sorted(s.photos)))


def _reads(photo: Path) -> bool:
    try:
        read_image(photo)
    except EdgeNsvmError:
        return False
    return True
