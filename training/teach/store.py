"""The class folders, as the page changes them. No change overwrites or erases a photo."""

import os
import re
import shutil
import threading
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import replacing
from edge_nsvm.models.machine import MAX_CLASSES
from edge_nsvm.outputs.doubtful import doubtful_frames
from edge_nsvm.outputs.pictures import make_folder
from edge_nsvm.pictures.folders import list_folders, list_images
from edge_nsvm.pictures.images import image_suffix, read_image
from edge_nsvm.training.data.clips import is_clip, list_videos
from edge_nsvm.training.data.folders import part_folders, split_folder
from edge_nsvm.training.data.parts import name_of, parts_in
from edge_nsvm.training.teach.answers import Answer
from edge_nsvm.training.teach.history import ANYONE, Author, Change, History, find, free_path
from edge_nsvm.training.teach.names import folder_name
from edge_nsvm.training.teach.shelves import Shelf, Shelves, digest


class PhotoStore:
    """Callers name classes and photos by keys from a listing, so no path comes from outside.

    Any thread may call it. Other programs may change the folders meanwhile.
    """

    sidecars: tuple[str, ...] = ()
    """The suffixes of the files that go wherever their photo goes."""

    def __init__(self, data: Path, doubtful: Path | None = None) -> None:
        make_folder(data)
        self.data, self.root = data, split_folder(data, "train")
        self._other_parts = [part for part in part_folders(data) if part != self.root]
        self.doubtful_folder = doubtful or data / ".doubtful"
        if self.doubtful_folder.resolve().parent == self.root.resolve() and not (
            self.doubtful_folder.name.startswith(".")
        ):
            raise EdgeNsvmError(f"{doubtful}: would be taught as a class. Keep it outside {data}")
        self.fixed: set[str] = set()
        """The classes whose names have a meaning, and so can be neither renamed nor deleted."""
        self.trash_folder = data / ".trash"
        self.unlabelled_folder = data / ".unlabelled" / "frames"
        self._turn = threading.RLock()
        self._shelves = Shelves()
        self._history = History(self.trash_folder, self._shelves.follow)

    def classes(self) -> list[Shelf]:
        with self._turn:
            return [self._shelves.read(folder, _taught) for folder in list_folders(self.root)]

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

    def gathered_into(self, key: str) -> Path | None:
        """The shelf's folder, if it is one that fills by itself. It waits for no other thread."""
        folders = self.doubtful_folder, self.unlabelled_folder
        return next((folder for folder in folders if digest([folder]) == key), None)

    def photo(self, shelf_key: str, key: str) -> Path:
        return _photos(self.shelf(shelf_key), [key])[0]

    def marks(self, photo: Path) -> Sequence[tuple[str, float, float]]:
        """The points that have been tapped on it, each after its class's name."""
        return ()

    def mark(
        self,
        photo: Path | tuple[str, bytes],
        marks: Sequence[tuple[str, float, float]],
        author: Author,
    ) -> None:
        """`photo` is a stored one, or a new one's name and content. Marks name classes by key."""
        raise EdgeNsvmError("these photos are labelled by their folders, and not by points")

    def decided(self) -> list[Path]:
        """The photos that have been labelled or discarded."""
        labelled = [path for shelf in self.classes() for path in shelf.photos.values()]
        return labelled + list(filter(Path.is_file, self.trash_folder.rglob("*")))

    @contextmanager
    def change(self, author: Author, summary: str) -> Iterator[Change]:
        with self._turn, self._history.change(author, summary) as change:
            try:
                yield change
            finally:
                self._shelves.forget()

    def undoable(self, author: Author = ANYONE) -> tuple[Change | None, Change | None]:
        """What `undo` would take back, and what it would make again."""
        with self._turn:
            own = Author(author.tab)
            return find(self._history.done, own), find(self._history.undone, own)

    def undo(self, author: Author = ANYONE, id: int | None = None, *, again: bool = False) -> None:
        with self._turn:
            self._shelves.forget()
            self._history.turn(author, id, again=again)

    @contextmanager
    def once(self, author: Author) -> Iterator[None]:
        """For a request that may come twice, if its answer is lost. The second one counts."""
        with self._turn:
            if author.step and find(self._history.done, author):
                self.undo(author)
            yield

    def add_class(self, name: str, author: Author = ANYONE) -> str:
        with self.change(author, f"Added the class “{name.strip()}”") as change:
            taken = [name_of(folder) for folder in list_folders(self.root)]
            if len(taken) >= MAX_CLASSES:
                raise EdgeNsvmError(f"a model can have {MAX_CLASSES:,} classes at most")
            change.make_folder(folder := self.root / folder_name(name, taken))
            return self._shelves.key(folder)

    def rename_class(self, key: str, name: str, author: Author = ANYONE) -> None:
        with self.change(author, f"Renamed “{self.shelf(key).name}”") as change:
            for folder in self._in_every_part(key):
                others = [name_of(f) for f in list_folders(folder.parent) if f != folder]
                if (place := folder.with_name(folder_name(name, others))) != folder:
                    change.move(folder, place)

    def delete_class(self, key: str, author: Author = ANYONE) -> None:
        with self.change(author, f"Deleted the class “{self.shelf(key).name}”") as change:
            trash = self._history.bin()
            for folder in self._in_every_part(key):
                change.move(folder, trash / folder.relative_to(self.data))

    def add_photo(self, key: str, content: bytes, name: str = "", author: Author = ANYONE) -> None:
        """Keep an upload as it is, if training can read it. It is on disk on return."""
        # The name stays, as it may tell the photo's day or recording.
        stem = re.sub(r"[^\w-]+", "_", name.rpartition(".")[0])[:60] or "photo"

        def is_another(path: Path) -> bool:
            return os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content)

        with self.change(author, self._added_to([key])) as change:
            wanted = self._inbox(key) / (stem + image_suffix(content))
            if (path := free_path(wanted, is_another)).exists():
                return  # It was sent again.
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(content)
                _check_upload(draft, name)
            change.added(path)
            change.photos += 1

    def add_pictures(self, pictures: Sequence[tuple[str, str, bytes]], author: Author) -> None:
        """From the camera: each is a class's key, a file's name and its content."""
        keys = list({key for key, _, _ in pictures})
        with self.change(author, self._added_to(keys)) as change:
            folders = {key: self._inbox(key) for key in keys}
            for key, name, content in pictures:
                change.write(free_path(folders[key] / name), content)
                change.photos += 1

    def delete_photos(self, shelf_key: str, keys: Sequence[str], author: Author = ANYONE) -> None:
        with self.change(author, "Deleted {photos}") as change:
            trash = self._history.bin()
            for path in _photos(self.shelf(shelf_key), keys):
                self._move(change, path, trash / path.parent.name)

    def move_photos(
        self,
        shelf_key: str,
        keys: Sequence[str],
        class_key: str,
        author: Author = ANYONE,
        answer: Answer | None = None,
    ) -> None:
        with self.change(author, f"Moved {{photos}} to “{self.shelf(class_key).name}”") as change:
            folder = self._inbox(class_key)
            for path in _photos(self.shelf(shelf_key), keys):
                self._move(change, path, folder, answer)

    def sort_unlabelled(
        self, classes: Mapping[str, str], author: Author, verdicts: Mapping[str, str] | None = None
    ) -> None:
        """Give each photo's key a class's key, or "" to discard it. So are a model's `verdicts`."""
        with self.change(author, "Sorted {photos}") as change:
            photos = {**self.unlabelled().photos, **self.doubtful().photos}
            trash, gathered = self._history.bin(), (self.unlabelled_folder, self.doubtful_folder)
            folders = {key: self._inbox(key) if key else trash for key in set(classes.values())}
            for key in filter(photos.__contains__, classes):
                answer = Answer.CONFIRMED if photos[key].parent in gathered else Answer.LABELLED
                if not (verdicts and key in verdicts):
                    answer = Answer.LABELLED
                elif verdicts[key] != classes[key]:
                    answer = Answer.CORRECTED
                told = answer if verdicts is not None and classes[key] else None
                self._move(change, photos[key], folders[classes[key]], told)

    def correct(self, pictures: Mapping[str, bytes], key: str, author: Author) -> None:
        """Give a class to past pictures, by their files' names. One that has a class loses it."""
        with self.change(author, f"Corrected {{photos}} to “{self.shelf(key).name}”") as change:
            stored = {p.name: p for shelf in self.classes() for p in shelf.photos.values()}
            for name, content in pictures.items():
                place = self._inbox(key) / name
                if name not in stored:
                    change.write(place, content)
                elif stored[name] != place:
                    change.move(stored[name], place)
                change.photos += 1

    def empty_trash(self) -> None:
        with self._turn:
            self._history.clear()
            if self.trash_folder.exists():
                shutil.rmtree(self.trash_folder)

    def _move(
        self, change: Change, photo: Path, folder: Path, answer: Answer | None = None
    ) -> None:
        name = answer.name_for(photo) if answer else photo.name
        change.move(photo, folder / name, self.sidecars)
        change.photos += 1

    def _added_to(self, keys: Sequence[str]) -> str:
        with self._turn:
            folder = self._inbox(keys[0]) if len(keys) == 1 else self._uploads
        return "Added {photos}" + f" to “{name_of(folder)}”" * (folder.parent == self.root)

    @property
    def _uploads(self) -> Path:
        """Apart from the gathered frames, which the cap on disk use may delete."""
        return self.unlabelled_folder / "uploads"

    def _class(self, key: str) -> Path:
        for folder in list_folders(self.root):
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
        if name_of(own).casefold() in self.fixed:
            raise EdgeNsvmError(f"training needs the class '{name_of(own)}' under that name")
        others = (f for part in self._other_parts if part.is_dir() for f in list_folders(part))
        return [own, *(folder for folder in others if name_of(folder) == name_of(own))]


def _check_upload(draft: Path, name: str) -> None:
    try:
        read_image(draft)
    except EdgeNsvmError as error:
        cause = str(error).replace(str(draft), name)
        if zipfile.is_zipfile(draft):
            cause = f"{name}: it is an archive. Unpack it, and upload its photos"
        elif is_clip(draft):
            cause = (
                f"{name}: it is a video, and the page takes photos. To label its frames here, "
                "give it to `teach` with --unlabelled"
            )
        raise EdgeNsvmError(cause) from error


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
