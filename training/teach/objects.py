"""The store of a model that locates: photos with tapped points, whose labels are the classes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import write_atomically
from edge_nsvm.models.heads.locate import NOTHING
from edge_nsvm.pictures.folders import list_images, name_order
from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.tasks.locate.points import Point, read_points, write_points
from edge_nsvm.training.teach.history import ANYONE, Author, free_path
from edge_nsvm.training.teach.names import class_name
from edge_nsvm.training.teach.shelves import Shelf, digest, stamp
from edge_nsvm.training.teach.store import PhotoStore

_FOREIGN = "those marks are in another tool's files. Change them with that tool"


class ObjectStore(PhotoStore):
    """A photo is on the shelf of each class that it shows, or else on that of `NOTHING`.

    Boxes and masks from other tools are read once, and shown as points that cannot be changed.
    """

    def __init__(self, data: Path, doubtful: Path | None = None) -> None:
        super().__init__(data, doubtful)
        if not self._other_parts:
            self._root = data
        self._added: set[str] = set()
        """Classes that are listed even without a point."""
        self._points: dict[Path, tuple[object, list[Point]]] = {}
        self._foreign: dict[Path, list[Point]] = {}
        self._test_photos: set[Path] = set()
        with suppress(EdgeNsvmError):  # Training names the cause.
            marked = {each.path: each.marks for each in read_marked(data, "train")}
            for photo in list_images(data):
                if (marks := marked.get(photo.absolute())) is None:
                    self._test_photos.add(photo)
                elif len(marks) > len(self.points(photo)):
                    self._foreign[photo] = [Point(mark.label, *mark.centre) for mark in marks]

    def classes(self) -> list[Shelf]:
        with self._turn:
            photos: dict[str, dict[str, Path]] = {name: {} for name in (*self._added, NOTHING)}
            counts = dict.fromkeys(photos, 0)
            for key, path in self._shelves.read(self._root, list_images).photos.items():
                if path in self._test_photos:
                    continue
                points = self.points(path)
                key = digest([key, *points])
                for label in [point.label for point in points] or [NOTHING]:
                    photos.setdefault(label, {})[key] = path
                    counts[label] = counts.get(label, 0) + (label != NOTHING)
            names = sorted(photos, key=lambda name: (name == NOTHING, name_order(name)))
            return [Shelf(self._root, digest([n]), n, photos[n], counts[n]) for n in names]

    def points(self, photo: Path) -> list[Point]:
        if photo in self._foreign:
            return self._foreign[photo]
        changed = stamp(_sidecar(photo))
        if photo not in self._points or self._points[photo][0] != changed:
            points = []
            with suppress(OSError, LookupError, TypeError, ValueError):  # Training names the file.
                points = read_points(photo)
            self._points[photo] = changed, points
        return self._points[photo][1]

    def add_class(self, name: str) -> str:
        with self._turn:
            self._added.add(name := class_name(name, (shelf.name for shelf in self.classes())))
            return digest([name])

    def rename_class(self, key: str, name: str, author: Author = ANYONE) -> None:
        with self._turn:
            others = (shelf.name for shelf in self.classes() if shelf.key != key)
            shelf = self._class_shelf(key)
            self._relabel(shelf, class_name(name, others), author, f"Renamed “{shelf.name}”")

    def delete_class(self, key: str, author: Author = ANYONE) -> None:
        with self._turn:
            shelf = self._class_shelf(key)
            self._relabel(shelf, None, author, f"Deleted the class “{shelf.name}”")

    def move_photos(
        self, shelf_key: str, keys: Sequence[str], class_key: str, author: Author = ANYONE
    ) -> None:
        raise EdgeNsvmError("a photo's classes are those of the objects marked on it")

    def mark(
        self,
        photo: Path | tuple[str, bytes],
        marks: Sequence[tuple[str, float, float]],
        author: Author,
    ) -> None:
        """`photo` is a stored one, or a new one's name and content. Marks name classes by key."""
        with self._turn:
            names = {shelf.key: shelf.name for shelf in self.classes() if shelf.name != NOTHING}
            if not all(key in names and 0 <= x <= 1 and 0 <= y <= 1 for key, x, y in marks):
                raise EdgeNsvmError("that class is no longer there")
            if photo in self._foreign:
                raise EdgeNsvmError(_FOREIGN)
            self._shelves.forget()
            trash = self._new_trash()
            count = f"{len(marks)} object{'s' * (len(marks) != 1)}"
            with self._history.change(author, f"Marked {count}") as change:
                if not isinstance(photo, Path):
                    path = self._new_path(photo[0])
                    write_atomically(path, photo[1])
                    change.added(path, trash)
                elif (
                    photo.is_relative_to(self.unlabelled_folder.parent)
                    or photo.parent == self.doubtful_folder
                ):
                    path = change.move(photo, self._new_path(photo.name))
                else:
                    path = photo
                if (sidecar := _sidecar(path)).exists():
                    change.move(sidecar, trash / sidecar.name)
                write_points(path, *image_size(path), (Point(names[k], x, y) for k, x, y in marks))
                change.added(sidecar, trash)

    def _new_path(self, name: str) -> Path:
        """With a stem of its own, as the points' file is named by that."""
        taken = {path.stem for path in self._root.iterdir()}
        return free_path(self._root / name, lambda path: path.stem in taken)

    def _inbox(self, key: str) -> Path:
        """An upload has no marks yet, and must not be learned as empty."""
        return self._uploads

    def _companions(self, photo: Path) -> list[Path]:
        return [sidecar] if (sidecar := _sidecar(photo)).exists() else []

    def _class_shelf(self, key: str) -> Shelf:
        for shelf in self.classes():
            if shelf.key == key:
                return shelf
        raise EdgeNsvmError("that class is no longer there")

    def _relabel(self, shelf: Shelf, name: str | None, author: Author, summary: str) -> None:
        """In every part of the data set. Whatever else a labelling tool put in the files stays."""
        if shelf.name == NOTHING:
            raise EdgeNsvmError(f"'{NOTHING}' only lists the photos without objects")
        if not self._foreign.keys().isdisjoint(shelf.photos.values()):
            raise EdgeNsvmError(_FOREIGN)
        trash, successor = self._new_trash(), {name} if name else set()

        def revert() -> None:
            self._added = self._added - successor | {shelf.name}

        with self._history.change(author, summary) as change:
            self._added, change.revert = self._added - {shelf.name} | successor, revert
            for photo in list_images(self.data):
                if any(point.label == shelf.name for point in self.points(photo)):
                    content = json.loads((sidecar := _sidecar(photo)).read_bytes())
                    shapes = (
                        s | {"label": name} if s["label"] == shelf.name else s
                        for s in content["shapes"]
                    )
                    content["shapes"] = [shape for shape in shapes if shape["label"]]
                    change.move(sidecar, trash / sidecar.relative_to(self.data))
                    write_atomically(sidecar, json.dumps(content).encode())
                    change.added(sidecar, trash)


def _sidecar(photo: Path) -> Path:
    return photo.with_suffix(".json")
