"""The class folders, as the page changes them. No change overwrites or erases a photo."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing, write_atomically
from edge_nsvm.models.machine import MAX_CLASSES
from edge_nsvm.outputs.doubtful import doubtful_frames
from edge_nsvm.outputs.pictures import make_folder
from edge_nsvm.pictures.folders import as_text, list_folders, list_images
from edge_nsvm.pictures.images import image_suffix, read_image
from edge_nsvm.training.data.clips import list_videos
from edge_nsvm.training.data.folders import part_folders, split_folder
from edge_nsvm.training.data.parts import name_of, parts_in
from edge_nsvm.training.teach.history import ANYONE, Author, History, free_path
from edge_nsvm.training.teach.names import folder_name
from edge_nsvm.training.teach.shelves import Shelf, Shelves


class PhotoStore:
    """Callers name classes and photos by keys from a listing, so no path comes from outside.

    Any thread may call it. Other programs may change the folders meanwhile.
    """

    def __init__(self, data: Path, doubtful: Path | None = None) -> None:
        make_folder(data)
        self.data, self._root = data, split_folder(data, "train")
        self._other_parts = [part for part in part_folders(data) if part != self._root]
        self.doubtful_folder = doubtful or data / ".doubtful"
        if self.doubtful_folder.resolve().parent == self._root.resolve() and not (
            self.doubtful_folder.name.startswith(".")
        ):
            raise EdgeNsvmError(f"{doubtful}: would be taught as a class. Keep it outside {data}")
        self.trash_folder = data / ".trash"
        self.unlabelled_folder = data / ".unlabelled" / "frames"
        self._turn = threading.RLock()
        self._shelves = Shelves()
        self._history = History(self.trash_folder, self._shelves.follow)

    def classes(self) -> list[Shelf]:
        with self._turn:
            return [self._shelves.read(folder, _taught) for folder in list_folders(self._root)]

    def doubtful(self) -> Shelf:
        with self._turn:
            return self._shelves.read(self.doubtful_folder, doubtful_frames)

    def unlabelled(self) -> Shelf:
        with self._turn:
            return self._shelves.read(self.unlabelled_folder, list_images)

    def shelf(self, key: str) -> Shelf:
        with self._turn:
            if key == self._shelves.key(self.doubtful_folder):
                return self.doubtful()
            if key == self._shelves.key(self.unlabelled_folder):
                return self.unlabelled()
            return self._class_shelf(key)

    def photo(self, shelf_key: str, key: str) -> Path:
        return _photos(self.shelf(shelf_key), [key])[0]

    @property
    def last_change(self) -> str | None:
        return self.undoable(ANYONE)

    def undoable(self, author: Author) -> str | None:
        """What `undo` would take back."""
        with self._turn:
            return self._history.last(author.tab)

    def add_class(self, name: str) -> str:
        with self._turn:
            taken = [name_of(folder) for folder in list_folders(self._root)]
            if len(taken) >= MAX_CLASSES:
                raise EdgeNsvmError(f"a model can have {MAX_CLASSES:,} classes at most")
            folder = self._root / folder_name(name, taken)
            try:
                folder.mkdir()
            except OSError as error:
                raise EdgeNsvmError(f"{folder}: cannot make it: {error.strerror}") from error
            return self._shelves.key(folder)

    def rename_class(self, key: str, name: str, author: Author = ANYONE) -> None:
        with self._turn:
            places = {}
            for folder in self._in_every_part(key):
                others = [name_of(f) for f in list_folders(folder.parent) if f != folder]
                places[folder] = folder.with_name(folder_name(name, others))
            with self._history.change(author, f"Renamed “{name_of(self._class(key))}”") as change:
                for folder, place in places.items():
                    if place != folder:
                        change.move(folder, place)

    def delete_class(self, key: str, author: Author = ANYONE) -> None:
        with self._turn:
            summary, trash = f"Deleted the class “{name_of(self._class(key))}”", self._new_trash()
            with self._history.change(author, summary) as change:
                for folder in self._in_every_part(key):
                    change.move(folder, trash / folder.relative_to(self.data))

    def add_photo(self, key: str, content: bytes, name: str = "", author: Author = ANYONE) -> None:
        """Keep an upload as it is, if training can read it. It is on disk on return."""
        # The name stays, as it may tell the photo's day or recording.
        stem = re.sub(r"[^\w-]+", "_", name.rpartition(".")[0])[:60] or "photo"
        with self._turn:
            path = free_path(
                self._inbox(key) / os.fsdecode((stem + image_suffix(content)).encode())
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(content)
                try:
                    read_image(draft)
                except EdgeNsvmError as error:
                    raise EdgeNsvmError(str(error).replace(str(draft), name)) from error
            self._note_added([path], author)

    def add_pictures(self, pictures: Sequence[tuple[str, str, bytes]], author: Author) -> None:
        """From the camera: each is a class's key, a file's name and its content."""
        with self._turn:
            folders, paths = {key: self._inbox(key) for key in {p[0] for p in pictures}}, []
            try:
                for key, name, content in pictures:
                    write_atomically(path := free_path(folders[key] / name), content)
                    paths.append(path)
            finally:
                self._note_added(paths, author)

    def delete_photos(self, shelf_key: str, keys: Sequence[str], author: Author = ANYONE) -> None:
        with self._turn:
            shelf, trash = self.shelf(shelf_key), self._new_trash()
            places = {p: trash / p.relative_to(shelf.folder.parent) for p in _photos(shelf, keys)}
            self._move(places, author, "Deleted {photos}")

    def move_photos(
        self, shelf_key: str, keys: Sequence[str], class_key: str, author: Author = ANYONE
    ) -> None:
        with self._turn:
            paths, folder = _photos(self.shelf(shelf_key), keys), self._inbox(class_key)
            summary = f"Moved {{photos}} to “{name_of(self._class(class_key))}”"
            self._move({path: folder / path.name for path in paths}, author, summary)

    def sort_unlabelled(self, classes: Mapping[str, str], author: Author) -> None:
        """Give each photo's key a class's key, or "" to discard it."""
        with self._turn:
            shelf = self.unlabelled()
            folders = {k: self._inbox(k) if k else self._new_trash() for k in set(classes.values())}
            paths = {shelf.photos[key]: to for key, to in classes.items() if key in shelf.photos}
            places = {path: folders[to] / path.name for path, to in paths.items()}
            self._move(places, author, "Sorted {photos}")

    def remember(self, author: Author, summary: str, revert: Callable[[], None]) -> None:
        """Put a change of something else among those to undo."""
        with self._turn, self._history.change(author, summary) as change:
            change.revert = revert

    def undo(self, author: Author = ANYONE) -> None:
        with self._turn:
            self._shelves.forget()
            self._history.undo(author)

    def empty_trash(self) -> None:
        with self._turn:
            self._history.clear()
            if self.trash_folder.exists():
                shutil.rmtree(self.trash_folder)

    def _move(self, places: Mapping[Path, Path], author: Author, summary: str) -> None:
        self._shelves.forget()
        with self._history.change(author, summary) as change:
            for path, place in places.items():
                for companion in self._companions(path):
                    change.move(companion, place.with_suffix(companion.suffix))
                change.move(path, place)
                change.photos += 1

    def _note_added(self, paths: Sequence[Path], author: Author) -> None:
        """Only a page asks for it: a program that names no step undoes no addition."""
        self._shelves.forget()
        names = {path.parent.name for path in paths if path.parent.parent == self._root}
        where = f" to “{as_text(names.pop())}”" if len(names) == 1 else ""
        with self._history.change(author, f"Added {{photos}}{where}") as change:
            for path in paths if author.step else ():
                change.added(path, self._new_trash())
                change.photos += 1

    @property
    def _uploads(self) -> Path:
        """Apart from the gathered frames, which the cap on disk use may delete."""
        return self.unlabelled_folder / "uploads"

    def _companions(self, photo: Path) -> list[Path]:
        """The files that go wherever the photo goes."""
        return []

    def _class(self, key: str) -> Path:
        for folder in list_folders(self._root):
            if self._shelves.key(folder) == key:
                return folder
        raise EdgeNsvmError("that class is no longer there")

    def _class_shelf(self, key: str) -> Shelf:
        return self._shelves.read(self._class(key), _taught)

    def _inbox(self, key: str) -> Path:
        """Where a shelf's new photos go."""
        if key == self._shelves.key(self.unlabelled_folder):
            return self._uploads
        return _training_part(self._class(key))

    def _in_every_part(self, key: str) -> list[Path]:
        """The class's folder, and its namesakes in `test/` and the like."""
        own = self._class(key)
        others = (f for part in self._other_parts if part.is_dir() for f in list_folders(part))
        return [own, *(folder for folder in others if name_of(folder) == name_of(own))]

    def _new_trash(self) -> Path:
        return self.trash_folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"


def _training_part(folder: Path) -> Path:
    """A class may have a `train/` and a `test/` of its own."""
    parts = parts_in(folder) if list_folders(folder) else {}
    return parts["train"][0] if parts and all(parts.values()) else folder


def _taught(folder: Path) -> list[Path]:
    part = _training_part(folder)
    return [*list_images(part), *list_videos(part)]


def _photos(shelf: Shelf, keys: Sequence[str]) -> list[Path]:
    """The cap on disk use may have taken some."""
    if paths := [shelf.photos[key] for key in dict.fromkeys(keys) if key in shelf.photos]:
        return paths
    raise EdgeNsvmError("those photos are no longer there")
