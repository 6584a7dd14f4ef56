"""The one reader of labelled photos, whatever their layout. docs/photos.md lists the layouts."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import (
    composed,
    list_files,
    list_folders,
    list_images,
    name_order,
    walk_files,
)
from edge_nsvm.training.data.annotations.document import Entry
from edge_nsvm.training.data.annotations.readers import OF_LABELS, Reading
from edge_nsvm.training.data.archives import packed_path, unpacked
from edge_nsvm.training.data.class_folders import photos_in, read_class_folders, second_copies
from edge_nsvm.training.data.index import Index
from edge_nsvm.training.data.labels import labels_of, sorts_batches
from edge_nsvm.training.data.named_photos import labels_in_names
from edge_nsvm.training.data.part_names import (
    Split,
    part_key,
    part_of,
    preference,
    subject,
)
from edge_nsvm.training.data.parts import children, name_of, parts_in, unwrap
from edge_nsvm.training.data.subsets import choose, parts_of
from edge_nsvm.training.data.text import is_text

__all__ = ["Dataset", "part_folders", "read_classes", "split_folder"]

_LAYOUT = (
    "Give a folder that holds one folder of photos per class, as photos/open/1.jpg, "
    "or photos and a CSV file with the columns filename and label. "
    "Photos with boxes, masks or points need --task locate, "
    "and photos of good parts alone --task anomaly"
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    paths: tuple[Path, ...]
    labels: tuple[int, ...]
    """Each path's index into `classes`."""
    clips: tuple[tuple[Path, int], ...] = ()
    """The videos in the class folders, each with its label."""


class _Unlabelled(EdgeNsvmError):
    """A part with no classes, as a competition's test photos are."""


def read_classes(folder: Path, split: Split, known: Collection[str] = ()) -> Dataset:
    """The classes in a folder, an archive or a file of labels, or in its `split` part.

    Training needs two classes and a photo in each. A test set may lack classes: `known`, those of
    the model, tells a lone class from a folder that wraps the set.
    """
    known = set(map(composed, known))
    if is_text(folder) and folder.is_file():
        beside = children(folder.parent) or list_images(folder.parent, below=False)
        *trails, last = _trails(folder.parent if beside else folder.parent.parent, split, known)[:1]
    else:
        *trails, last = _trails(unpacked(folder), split, known)
    for trail in trails:
        try:
            return _read(folder, trail, split, known)
        except _Unlabelled:
            _log.warning("Skipped %s: its photos have no labels", trail[-1])
    return _read(folder, last, split, known)


def split_folder(folder: Path, split: Split) -> Path:
    """The folder whose children are the classes of `split`."""
    return _class_level(_trails(folder, split)[0])


def part_folders(folder: Path) -> list[Path]:
    """The same for every part, the training part first."""
    parts = parts_in(unwrap(folder)[-1])
    paths = [path for paths in parts.values() for path in paths if path.is_dir()] or [folder]
    return [_class_level(unwrap(path)) for path in paths]


def _class_level(trail: Sequence[Path]) -> Path:
    """Folders that end in photos alone are one class, and not a wrapping."""
    if children(trail[-1]):
        return trail[-1]
    return next((inner for outer, inner in pairwise(trail) if parts_in(outer)), trail[0])


def _trails(folder: Path, split: Split, known: Collection[str] = ()) -> list[list[Path]]:
    """The folders from `folder` down to each part that could serve, the preferred first."""
    trail = unwrap(folder, known)
    parts = parts_in(trail[-1])
    named = {name_of(path) for paths in parts.values() for path in paths}
    if not parts or named <= set(known):
        return [trail]
    if not parts[split]:
        other = next(paths[0] for paths in parts.values() if paths)
        raise EdgeNsvmError(
            f"{trail[-1]}: there is no {split}/ folder in it. To use {other} instead, give that."
        )
    if split == "train" and len(parts[split]) > 1:
        _log.warning("Skipped %s: only one training part is used", parts[split][1])
    return [trail + unwrap(unpacked(part), known) for part in parts[split]]


def _read(data: Path, trail: list[Path], split: Split, known: Collection[str]) -> Dataset:
    """By a file of labels, or else by class folders, or else by the photos' names."""
    folder, given = trail[-1], is_text(data) and data.is_file()
    copies = second_copies(found := children(folder))
    by_child = {child: photos_in(child) for child in found if child not in copies}
    for copy in copies:
        _log.warning("Skipped %s: it holds the same classes again", copy)
    if copies and len(by_child) == 1:
        return _read(data, trail + unwrap(next(iter(by_child))), split, known)
    folder_of = {photo: name_of(child) for child, own in by_child.items() for photo in own}
    photos = [*list_images(folder, below=False), *folder_of]
    index = Index(trail[0], photos, [data] if given else _files_around(trail))
    has_folders = len(by_child) > 1 and not given
    reading = _read_files(index, trail, has_folders)
    by_file = sorts_batches(reading, folder_of) or not has_folders
    by_file &= any(entry.tags for _, entry in reading.paired)
    parts = parts_of(index, reading.paired, by_folder=by_file and not given)
    if given and len(own := {parts[photo] for photo, _ in reading.paired}) == 1:
        parts = {photo: "" for photo in parts if parts[photo] in own}
    photos = choose(data, parts, split)
    if split == "test" and (tests := [n for n in set(parts.values()) if part_of(n) == "test"]):
        photos = [p for p in photos if part_key(parts[p]) == part_key(min(tests, key=preference))]

    if by_file and (labels := labels_of(reading, photos, known)):
        return _dataset(data, split, labels)
    if given:
        raise EdgeNsvmError(f"{data}: it gives no label for any photo in {folder}")
    if not by_child:
        numbered = folder == unpacked(data) or not subject(name_of(folder))
        if labels := labels_in_names(photos, numbered):
            _log.info("Reading the labels from the photos' names, such as %s", photos[0].name)
            return _dataset(data, split, labels)
        return _lone_class(trail, split, photos, index.files)
    _log.info("Reading the labels as class folders, from %s", folder)
    labels, clips = read_class_folders(folder, split, by_child, copies)
    labels = {photo: labels[photo] for photo in photos if photo in labels}
    return _dataset(
        folder, split, labels, clips if len(photos) == len(parts) or split == "train" else {}
    )


def _files_around(trail: Sequence[Path]) -> list[Path]:
    """The text files among the photos, above them, and in folders such as `labels/` on the way."""
    files = list(walk_files(trail[-1]))
    for folder in trail[:-1]:
        bare = set(list_folders(folder)).difference(children(folder))
        files += [*list_files(folder), *(p for each in sorted(bare) for p in walk_files(each))]
    return list(filter(is_text, dict.fromkeys(files)))


def _read_files(index: Index, trail: Sequence[Path], has_folders: bool) -> Reading:
    """Class folders need no file, so beside them one that cannot be read is only named."""
    faults: list[EdgeNsvmError] = []
    files = [path for path in index.files if not (has_folders and index.has(path.stem))]
    reading = Reading(index).read(OF_LABELS, files, faults if has_folders else None)
    for fault in faults:
        _log.warning("Skipped %s", fault)
    # Another part's folder may hold photos of the same names.
    for outer, inner in pairwise(trail):
        if files and part_of(own := name_of(inner)):
            others = {part_key(name_of(child)) for child in children(outer)} - {part_key(own), ""}
            reading.paired = [p for p in reading.paired if _part(index, p[1], inner) not in others]
            reading.unpaired = [
                p for p in reading.unpaired if _part(index, p[1], inner) not in others
            ]
    return reading


def _part(index: Index, entry: Entry, folder: Path) -> str:
    """Of an entry in a file that lies outside a part's `folder`."""
    names = (
        entry.stated_part(),
        *PureWindowsPath(entry.names[0]).parts[:-1],
        index.part(entry.source),
    )
    inside = packed_path(entry.source).is_relative_to(packed_path(folder))
    return "" if inside else next(filter(None, map(part_key, names)), "")


def _lone_class(
    trail: list[Path], split: Split, photos: Sequence[Path], files: Sequence[Path]
) -> Dataset:
    """The photos lie side by side in the trail's last folder."""
    folder = _class_level(trail)
    name = name_of(trail[-1])
    if photos and name != name_of(folder) and not part_of(name):
        return _dataset(folder, split, dict.fromkeys(photos, name))
    cause = "the photos are not in class folders, and no file labels them"
    if files:
        cause += f" (no reader finds their labels in {', '.join(path.name for path in files[:3])})"
    raise _Unlabelled(f"{folder}: {cause if photos else 'no photos found'}. {_LAYOUT}")


def _dataset(
    place: Path, split: Split, photos: Mapping[Path, str], clips: Mapping[Path, str] | None = None
) -> Dataset:
    clips = clips or {}
    classes = sorted({*photos.values(), *clips.values()}, key=name_order)
    if not classes:
        raise _Unlabelled(f"{place}: no photos found. {_LAYOUT}")
    if split == "train" and len(classes) == 1:
        raise EdgeNsvmError(
            f"{place}: '{classes[0]}' is the only class, and training needs at least two. {_LAYOUT}"
        )
    numbers = {name: number for number, name in enumerate(classes)}
    paths = sorted(photos, key=lambda path: numbers[photos[path]])
    return Dataset(
        tuple(classes),
        tuple(paths),
        tuple(numbers[photos[path]] for path in paths),
        tuple((clip, numbers[name]) for clip, name in clips.items()),
    )
