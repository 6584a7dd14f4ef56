"""The one reader of labelled photos, whatever their layout. docs/photos.md lists the layouts."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import (
    composed,
    list_files,
    list_folders,
    list_images,
    name_order,
    walk_files,
)
from edge_nsvm.training.data.archives import is_archive, unpacked
from edge_nsvm.training.data.clips import list_videos
from edge_nsvm.training.data.label_choice import labels_from_files
from edge_nsvm.training.data.labels import (
    NO_LABEL,
    is_label_file,
    labels_in_names,
)
from edge_nsvm.training.data.parts import (
    SPLIT_NAMES,
    Split,
    archives_in,
    children,
    name_of,
    part_of,
    parts_in,
    subject,
    unwrap,
)

__all__ = ["SPLIT_NAMES", "Dataset", "Split", "part_folders", "read_classes", "split_folder"]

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
    if is_label_file(folder) and folder.is_file():
        beside = children(folder.parent) or list_images(folder.parent, below=False)
        *trails, last = _trails(folder.parent if beside else folder.parent.parent, split, known)[:1]
        files = [folder]
    else:
        *trails, last = _trails(unpacked(folder), split, known)
        files = []
    for trail in trails:
        try:
            return _read(folder, trail, split, files)
        except _Unlabelled:
            _log.warning("Skipped %s: its photos have no labels", trail[-1])
    return _read(folder, last, split, files)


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


def _read(data: Path, trail: list[Path], split: Split, files: Sequence[Path]) -> Dataset:
    folder = trail[-1]
    copies = _second_copies(children(folder))
    by_child = {child: _photos(child) for child in children(folder) if child not in copies}
    for copy in copies:
        _log.warning("Skipped %s: it holds the same classes again", copy)
    if copies and len(by_child) == 1:
        return _read(data, trail + unwrap(next(iter(by_child))), split, files)
    loose = list_images(folder, below=False)
    photos = [*loose, *(photo for found in by_child.values() for photo in found)]
    labels = labels_from_files(trail, split, photos, by_child, files)
    if files and not labels:
        raise EdgeNsvmError(f"{files[0]}: it gives no label for any photo in {folder}")
    numbered = not files and (folder == unpacked(data) or not subject(folder))
    if not labels and not by_child and (labels := labels_in_names(photos, numbered)):
        _log.info("Taking the classes from the names of the photos, such as %s", photos[0].name)
    if labels:
        return _dataset(data, split, labels)
    if not by_child:
        return _lone_class(trail, split, photos)
    if folder != data and folder != unpacked(data):
        _log.info("Using %s", folder)
    _name_doubts(folder, split, by_child, loose)
    by_child = _own_parts(by_child, split) or by_child
    labels = {photo: name_of(child) for child, found in by_child.items() for photo in found}
    # A phone's live photo comes with a video of the same name.
    stems = {photo.with_suffix("") for photo in labels}
    clips = {
        clip: name_of(child)
        for child in by_child
        for clip in list_videos(unpacked(child))
        if clip.with_suffix("") not in stems
    }
    _check_empty(folder, split, by_child, {*labels.values(), *clips.values()}, copies)
    return _dataset(folder, split, labels, clips)


def _second_copies(found: Sequence[Path]) -> list[Path]:
    """Many downloads hold their set twice: `Waste/` beside `waste/`, or among its classes."""
    inside = {child: set(_inner_names(child)) for child in found if child.is_dir()}
    names = set(map(name_of, found))
    if len(set(map(_loosely, names))) == 1 and len(inside) == 2:
        first, second = inside.values()
        return [found[1]] if first == second and len(first) > 1 else []
    others = {child: names - {name_of(child)} for child, inner in inside.items() if len(inner) > 1}
    return [child for child in others if inside[child] == others[child]]


def _photos(child: Path) -> list[Path]:
    """Those in a folder or an archive, or failing that, in its archives."""
    folder = unpacked(child)
    return list_images(folder) or [
        photo for path in walk_files(folder) if is_archive(path) for photo in _photos(path)
    ]


def _lone_class(trail: list[Path], split: Split, photos: Sequence[Path]) -> Dataset:
    """The photos lie side by side in the trail's last folder."""
    folder = _class_level(trail)
    name = name_of(trail[-1])
    if photos and name != name_of(folder) and not part_of(name):
        return _dataset(folder, split, dict.fromkeys(photos, name))
    cause = "the photos are not in class folders, and no file labels them"
    if tables := [p.name for each in trail for p in list_files(each) if is_label_file(p)]:
        cause += f" ({', '.join(tables[:3])}: no row has both a photo's name and its label)"
    raise _Unlabelled(f"{folder}: {cause if photos else 'no photos found'}. {_LAYOUT}")


def _own_parts(by_child: Mapping[Path, list[Path]], split: Split) -> dict[Path, list[Path]]:
    """For `glass/train`, `glass/test`, `paper/train` and so on. Empty for any other layout."""
    chosen = {}
    for child in by_child:
        parts = parts_in(unpacked(child))
        if not (parts and all(parts.values())):
            return {}
        chosen[child] = _photos(parts[split][0])
    _log.info("Using the %s part of each class", split)
    return chosen


def _name_doubts(
    folder: Path, split: Split, by_child: Mapping[Path, list[Path]], loose: Sequence[Path]
) -> None:
    if loose:
        _log.warning(
            "Skipped %d photos that are in no class folder, such as %s", len(loose), loose[0]
        )
    for path in archives_in(folder):
        if path not in by_child:
            _log.warning("Skipped %s: to make it a class, unpack it beside the others", path)
    for child in by_child:
        if split == "train" and name_of(child).lower() in NO_LABEL:
            _log.warning("Warning: %s is taken as a class. If it is none, move it away", child)
    inside = {child: _inner_names(child) for child in by_child}
    counts = Counter([*map(name_of, by_child), *(n for names in inside.values() for n in names)])
    own_parts = all(names and all(map(part_of, names)) for names in inside.values())
    # Classes show as the same names in two places, or as what lies in or around a part.
    doubtful = [
        child
        for child, names in inside.items()
        if sum(counts[name] > 1 or bool(part_of(name)) for name in names) > 1
        or (len(names) > 1 and part_of(name_of(child)))
    ]
    if doubtful and not own_parts and split == "train" and not _sorted_cuts(by_child):
        _log.warning(
            "Warning: '%s' is taken as one class. If its folders (%s) are the classes, give %s",
            name_of(doubtful[0]),
            ", ".join(inside[doubtful[0]][:5]),
            doubtful[0],
        )


def _sorted_cuts(by_child: Mapping[Path, list[Path]]) -> bool:
    """Whether the folders in the classes are zones, as in `free/bay 1/monday-0.png`.

    `cut` gives a frame one name in every zone, and each of those PNGs is in one class at most.
    """
    cuts = [photo.parts[-2:] for photos in by_child.values() for photo in photos]
    frames = {name for _, name in cuts}
    return len(frames) < len(set(cuts)) == len(cuts) and all(n.endswith(".png") for n in frames)


def _inner_names(child: Path) -> list[str]:
    """Those of the folders in a class that could be classes themselves, as days could not."""
    names = map(name_of, children(unwrap(unpacked(child))[-1]))
    return [name for name in names if not re.search(r"\d{4}-?\d\d-?\d\d", name)]


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _check_empty(
    folder: Path,
    split: Split,
    by_child: Collection[Path],
    classes: Collection[str],
    copies: Collection[Path],
) -> None:
    for path in dict.fromkeys([*list_folders(folder), *by_child]):
        if name_of(path) in classes or path in copies:
            continue
        # A folder of notes is no class, but a bare one is a class that someone forgot to fill.
        if split == "train" and not (len(classes) > 1 and any(walk_files(unpacked(path)))):
            raise EdgeNsvmError(
                f"{path}: the class '{name_of(path)}' is empty. "
                "Add photos to it, or remove the folder."
            )
        _log.warning("Skipped %s: it holds no photos", path)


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
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(_loosely(name), name)) != name:
            _log.warning("Warning: '%s' and '%s' are taken as two classes", other, name)
    numbers = {name: number for number, name in enumerate(classes)}
    paths = sorted(photos, key=lambda path: numbers[photos[path]])
    return Dataset(
        tuple(classes),
        tuple(paths),
        tuple(numbers[photos[path]] for path in paths),
        tuple((clip, numbers[name]) for clip, name in clips.items()),
    )
