"""The store of a model that locates: photos with tapped points, whose labels are the classes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.heads.locate import NOTHING
from edge_nsvm.pictures.folders import list_images, name_order
from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.data.annotations.folder import read_marked, unmarked
from edge_nsvm.training.tasks.locate.points import Point, points_file, read_points
from edge_nsvm.training.teach.answers import Answer
from edge_nsvm.training.teach.history import ANYONE, Author, Change, free_path
from edge_nsvm.training.teach.names import class_name
from edge_nsvm.training.teach.shelves import Shelf, digest, stamp
from edge_nsvm.training.teach.store import PhotoStore

_FOREIGN = "those marks are in another tool's files. Change them with that tool"


class ObjectStore(PhotoStore):
    """A photo is on the shelf of each class that it shows, or on that of `NOTHING` if someone has
    said so. Any other is unlabelled.

    Boxes and masks from other tools are read once, and shown as points that cannot be changed.
    """

    sidecars = (".json",)

    def __init__(self, data: Path, doubtful: Path | None = None) -> None:
        super().__init__(data, doubtful)
        if not self._other_parts:
            self.root = data
        self._added: frozenset[str] = frozenset()
        """Classes that are listed even without a point."""
        self._points: dict[Path, tuple[object, list[Point]]] = {}
        self._foreign: dict[Path, list[Point]] = {}
        self._apart: set[Path] = set()
        """Test photos and masks."""
        with suppress(EdgeNsvmError):  # Training names the cause.
            marked = {each.path: each.marks for each in read_marked(data, "train")}
            bare = set(unmarked(data))
            for photo in (path for path in list_images(data) if path.absolute() not in bare):
                if (marks := marked.get(photo.absolute())) is None:
                    self._apart.add(photo)
                elif len(marks) > len(self.points(photo)) or not _sidecar(photo).exists():
                    self._foreign[photo] = [Point(mark.label, *mark.centre) for mark in marks]

    def classes(self) -> list[Shelf]:
        with self._turn:
            photos: dict[str, dict[str, Path]] = {name: {} for name in (*self._added, NOTHING)}
            counts = dict.fromkeys(photos, 0)
            for key, path in self._photos(marked=True).items():
                points = self.points(path)
                key = digest([key, *points])
                for label in [point.label for point in points] or [NOTHING]:
                    photos.setdefault(label, {})[key] = path
                    counts[label] = counts.get(label, 0) + (label != NOTHING)
            names = sorted(photos, key=lambda name: (name == NOTHING, name_order(name)))
            return [
                Shelf(self.root, digest([n]), n, photos[n], counts[n], n != NOTHING) for n in names
            ]

    def unlabelled(self) -> Shelf:
        with self._turn:
            shelf = super().unlabelled()
            return replace(shelf, photos=self._photos(marked=False) | dict(shelf.photos))

    def marks(self, photo: Path) -> Sequence[tuple[str, float, float]]:
        return [(point.label, point.x, point.y) for point in self.points(photo)]

    def points(self, photo: Path) -> list[Point]:
        if foreign := self._foreign.get(photo):
            return foreign
        changed = stamp(_sidecar(photo))
        if photo not in self._points or self._points[photo][0] != changed:
            points = []
            with suppress(OSError, LookupError, TypeError, ValueError):  # Training names the file.
                points = read_points(photo)
            self._points[photo] = changed, points
        return self._points[photo][1]

    def add_class(self, name: str, author: Author = ANYONE) -> str:
        with self.change(author, f"Added the class “{name.strip()}”") as change:
            name = class_name(name, (shelf.name for shelf in self.classes()))
            self._list(change, name, True)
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
        self,
        shelf_key: str,
        keys: Sequence[str],
        class_key: str,
        author: Author = ANYONE,
        answer: Answer | None = None,
    ) -> None:
        raise EdgeNsvmError("a photo's classes are those of the objects marked on it")

    def mark(
        self,
        photo: Path | tuple[str, bytes],
        marks: Sequence[tuple[str, float, float]],
        author: Author,
    ) -> None:
        count = f"{len(marks)} object{'s' * (len(marks) != 1)}"
        with self.change(author, f"Marked {count}") as change:
            names = {shelf.key: shelf.name for shelf in self.classes() if shelf.is_class}
            if not all(key in names and 0 <= x <= 1 and 0 <= y <= 1 for key, x, y in marks):
                raise EdgeNsvmError("that class is no longer there")
            if not isinstance(photo, Path):
                change.write(path := self._new_path(photo[0]), photo[1])
            elif self._foreign.get(photo):
                raise EdgeNsvmError(_FOREIGN)
            elif any(map(photo.is_relative_to, (self._uploads.parents[1], self.doubtful_folder))):
                path = change.move(photo, self._new_path(photo.name))
            else:
                path = photo
            points = (Point(names[key], x, y) for key, x, y in marks)
            change.write(_sidecar(path), points_file(path, *image_size(path), points))

    def _photos(self, *, marked: bool) -> dict[str, Path]:
        return {
            key: path
            for key, path in self._shelves.read(self.root, list_images).photos.items()
            if path not in self._apart
            and marked == (path in self._foreign or _sidecar(path).exists())
        }

    def _list(self, change: Change, name: str, listed: bool) -> None:
        def put(there: bool) -> None:
            self._added = self._added | {name} if there else self._added - {name}

        change.set(lambda: name in self._added, put, listed)

    def _new_path(self, name: str) -> Path:
        """With a stem of its own, as the points' file is named by that."""
        taken = {path.stem for path in self.root.iterdir()}
        return free_path(self.root / name, lambda path: path.stem in taken)

    def _inbox(self, key: str) -> Path:
        """An upload has no marks yet, and must not be learned as empty."""
        return self._uploads

    def _class_shelf(self, key: str) -> Shelf:
        for shelf in self.classes():
            if shelf.key == key:
                return shelf
        raise EdgeNsvmError("that class is no longer there")

    def _relabel(self, shelf: Shelf, name: str | None, author: Author, summary: str) -> None:
        """In every part of the data set. Whatever else a labelling tool put in the files stays."""
        if shelf.name == NOTHING:
            raise EdgeNsvmError(f"'{NOTHING}' only lists the photos without objects")
        if any(map(self._foreign.get, shelf.photos.values())):
            raise EdgeNsvmError(_FOREIGN)
        with self.change(author, summary) as change:
            self._list(change, shelf.name, False)
            if name:
                self._list(change, name, True)
            for photo in list_images(self.data):
                if any(point.label == shelf.name for point in self.points(photo)):
                    content = json.loads((sidecar := _sidecar(photo)).read_bytes())
                    shapes = (
                        s | {"label": name} if s["label"] == shelf.name else s
                        for s in content["shapes"]
                    )
                    content["shapes"] = [shape for shape in shapes if shape["label"]]
                    change.write(sidecar, json.dumps(content).encode())


def _sidecar(photo: Path) -> Path:
    return photo.with_suffix(".json")
