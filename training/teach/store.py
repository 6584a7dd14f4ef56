"""The class folders, as the page changes them. No change overwrites or erases a photo."""

import os
import re
import shutil
import threading
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing
from edge_nsvm.models.machine import MAX_CLASSES
from edge_nsvm.outputs.doubtful import doubtful_frames
from edge_nsvm.outputs.pictures import make_folder
from edge_nsvm.pictures.folders import as_text, list_folders, list_images
from edge_nsvm.pictures.images import image_suffix, read_image
from edge_nsvm.training.datasets.folders import split_folder
from edge_nsvm.training.teach.history import ANYONE, Author, History, free_path
from edge_nsvm.training.teach.names import folder_name
from edge_nsvm.training.teach.shelves import Shelf, Shelves


class PhotoStore:
    """Callers name classes and photos by keys from a listing, so no path comes from outside.

    Any thread may call it. Other programs may change the folders meanwhile.
    """

    def __init__(self, data: Path, doubtful: Path | None = None) -> None:
        make_folder(data)
        part = split_folder(data, "train")
        # A lone folder of photos that is named `train` is a class.
        self._root = part if list_folders(part) else data
        self.data, self.doubtful_folder = data, doubtful or data / ".doubtful"
        if self.doubtful_folder.resolve().parent == self._root.resolve() and not (
            self.doubtful_folder.name.startswith(".")
        ):
            raise EdgeNsvmError(f"{doubtful}: would be taught as a class. Keep it outside {data}")
        self.trash_folder = data / ".trash"
        self._turn = threading.RLock()
        self._shelves = Shelves()
        self._history = History(self.trash_folder, self._shelves.follow)

    def classes(self) -> list[Shelf]:
        with self._turn:
            return [self._shelves.read(folder, list_images) for folder in list_folders(self._root)]

    def doubtful(self) -> Shelf:
        with self._turn:
            return self._shelves.read(self.doubtful_folder, doubtful_frames)

    def shelf(self, key: str) -> Shelf:
        with self._turn:
            if key == self._shelves.key(self.doubtful_folder):
                return self.doubtful()
            return self._shelves.read(self._class(key), list_images)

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
            taken = [shelf.name for shelf in self.classes()]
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
            shelf, moves = self.shelf(key), []
            for folder in self._in_every_part(key):
                others = [as_text(f.name) for f in list_folders(folder.parent) if f != folder]
                if (place := folder.with_name(folder_name(name, others))) != folder:
                    moves.append((folder, place))
            self._history.move(author, f"Renamed “{shelf.name}”", moves)

    def delete_class(self, key: str, author: Author = ANYONE) -> None:
        with self._turn:
            summary, trash = f"Deleted the class “{self.shelf(key).name}”", self._new_trash()
            moves = [(f, trash / f.relative_to(self.data)) for f in self._in_every_part(key)]
            self._history.move(author, summary, moves)

    def add_photo(self, key: str, content: bytes, name: str = "", author: Author = ANYONE) -> None:
        """Keep the bytes as they are, if training can read them. They are on disk on return."""
        stem = os.fsdecode(
            (re.sub(r"[^\w-]+", "_", name.rpartition(".")[0])[:60] or "photo").encode()
        )
        with self._turn:
            shelf = self.shelf(key)
            path = free_path(self._class(key) / f"{stem}{image_suffix(content)}")
            with replacing(path) as draft:
                draft.write_bytes(content)
                try:
                    read_image(draft)
                except EdgeNsvmError as error:
                    raise EdgeNsvmError(str(error).replace(str(draft), name)) from error
            if author.step:
                move = self._new_trash() / shelf.folder.name / path.name, path
                self._history.record(author, f"Added {{photos}} to “{shelf.name}”", [move], 1)

    def delete_photos(self, shelf_key: str, keys: Sequence[str], author: Author = ANYONE) -> None:
        with self._turn:
            shelf, trash = self.shelf(shelf_key), self._new_trash()
            paths = _photos(shelf, keys)
            moves = [(path, trash / path.relative_to(shelf.folder.parent)) for path in paths]
            self._shelves.forget()
            self._history.move(author, "Deleted {photos}", moves, len(paths))

    def move_photos(
        self, shelf_key: str, keys: Sequence[str], class_key: str, author: Author = ANYONE
    ) -> None:
        with self._turn:
            paths, folder = _photos(self.shelf(shelf_key), keys), self._class(class_key)
            summary = f"Moved {{photos}} to “{self.shelf(class_key).name}”"
            self._shelves.forget()
            self._history.move(author, summary, [(p, folder / p.name) for p in paths], len(paths))

    def undo(self, author: Author = ANYONE) -> None:
        with self._turn:
            self._shelves.forget()
            self._history.undo(author)

    def empty_trash(self) -> None:
        with self._turn:
            self._history.clear()
            if self.trash_folder.exists():
                shutil.rmtree(self.trash_folder)

    def _class(self, key: str) -> Path:
        for folder in list_folders(self._root):
            if self._shelves.key(folder) == key:
                return folder
        raise EdgeNsvmError("that class is no longer there")

    def _in_every_part(self, key: str) -> list[Path]:
        """The class's folder, and its namesakes in `test/` and the like."""
        own = self._class(key)
        if self._root == self.data:
            return [own]
        name = unicodedata.normalize("NFC", own.name)
        folders = (folder for part in list_folders(self.data) for folder in list_folders(part))
        return [folder for folder in folders if unicodedata.normalize("NFC", folder.name) == name]

    def _new_trash(self) -> Path:
        return self.trash_folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"


def _photos(shelf: Shelf, keys: Sequence[str]) -> list[Path]:
    """The cap on doubtful frames may have taken some."""
    if paths := [shelf.photos[key] for key in dict.fromkeys(keys) if key in shelf.photos]:
        return paths
    raise EdgeNsvmError("those photos are no longer there")
