"""A data set kept as one folder of photos per class."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import as_text, holds_files, list_folders, list_images

Split: TypeAlias = Literal["train", "test"]

SPLIT_NAMES: dict[Split, tuple[str, ...]] = {
    "train": ("train", "training"),
    "test": ("test", "testing", "val", "valid", "validation"),
}
_LAYOUT = "Give a folder that holds one folder of photos per class, as photos/open/1.jpg"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    paths: tuple[Path, ...]
    labels: tuple[int, ...]
    """Each path's index into `classes`."""


def read_classes(folder: Path, split: Split) -> Dataset:
    """List the classes in `folder`, or in its `split` part where it holds `train/` and `test/`.

    Training needs two classes and a photo in each. A test set may lack classes.
    """
    folder = split_folder(folder, split)
    photos = {path: list_images(path) for path in list_folders(folder)}
    if not any(photos.values()):
        cause = "the photos are not in class folders" if list_images(folder) else "no photos found"
        raise EdgeNsvmError(f"{folder}: {cause}. {_LAYOUT}")
    empty = [path for path, found in photos.items() if not found]
    enough = len(photos) - len(empty) >= 2
    for path in empty:
        # A folder of notes is no class, but a bare one is a class that someone forgot to fill.
        if split == "train" and not (enough and holds_files(path)):
            raise EdgeNsvmError(
                f"{path}: the class '{as_text(path.name)}' is empty. "
                "Add photos to it, or remove the folder."
            )
        _log.warning("Skipped %s: it holds no photos", path)
        del photos[path]
    classes = tuple(as_text(path.name) for path in photos)
    if split == "train" and len(classes) == 1:
        (only,) = photos
        remedy = f"If the classes are inside it, give {only}" if list_folders(only) else _LAYOUT
        raise EdgeNsvmError(
            f"{folder}: '{classes[0]}' is the only class, and training needs at least two. {remedy}"
        )
    return Dataset(
        classes,
        tuple(path for found in photos.values() for path in found),
        tuple(label for label, found in enumerate(photos.values()) for _ in found),
    )


def split_folder(folder: Path, split: Split) -> Path:
    children = {path.name.lower(): path for path in list_folders(folder)}
    parts = {
        part: [children[name] for name in names if name in children]
        for part, names in SPLIT_NAMES.items()
    }
    named = [*parts["train"], *parts["test"]]
    # `train` beside `bus` and `car` is a class, and so is `valid` beside `invalid`.
    only_parts = bool(named) and len(named) == len(children)
    both_parts = all(parts.values()) and all(map(list_folders, named))
    if not (only_parts or both_parts):
        return folder
    if not parts[split]:
        if not list_folders(named[0]):
            return folder
        raise EdgeNsvmError(
            f"{folder}: there is no {split}/ folder in it. To use {named[0]} instead, give that."
        )
    _log.info("Using %s, as %s is split into parts", parts[split][0], folder)
    return parts[split][0]
