"""A folder of photos for each class, and the doubts that such folders can raise."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import list_folders, list_images, walk_files
from edge_nsvm.training.data.archives import is_archive, unpacked
from edge_nsvm.training.data.clips import list_videos
from edge_nsvm.training.data.labels import NO_LABEL
from edge_nsvm.training.data.part_names import Split, part_of
from edge_nsvm.training.data.parts import archives_in, children, name_of, parts_in, unwrap
from edge_nsvm.training.data.text import loosely

_log = logging.getLogger(__name__)


def read_class_folders(
    folder: Path, split: Split, by_child: Mapping[Path, list[Path]], copies: Collection[Path]
) -> tuple[dict[Path, str], dict[Path, str]]:
    """The class of each photo, and of each clip."""
    _name_doubts(folder, split, by_child)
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
    return labels, clips


def second_copies(found: Sequence[Path]) -> list[Path]:
    """Many downloads hold their set twice: `Waste/` beside `waste/`, or among its classes."""
    inside = {child: set(_inner_names(child)) for child in found if child.is_dir()}
    names = set(map(name_of, found))
    if len(set(map(loosely, names))) == 1 and len(inside) == 2:
        first, second = inside.values()
        return [found[1]] if first == second and len(first) > 1 else []
    others = {child: names - {name_of(child)} for child, inner in inside.items() if len(inner) > 1}
    return [child for child in others if inside[child] == others[child]]


def photos_in(child: Path) -> list[Path]:
    """Those in a folder or an archive, or failing that, in its archives."""
    folder = unpacked(child)
    return list_images(folder) or [
        photo for path in walk_files(folder) if is_archive(path) for photo in photos_in(path)
    ]


def _own_parts(by_child: Mapping[Path, list[Path]], split: Split) -> dict[Path, list[Path]]:
    """For `glass/train`, `glass/test`, `paper/train` and so on. Empty for any other layout."""
    chosen = {}
    for child in by_child:
        parts = parts_in(unpacked(child))
        if not (parts and all(parts.values())):
            return {}
        chosen[child] = photos_in(parts[split][0])
    _log.info("Using the %s part of each class", split)
    return chosen


def _name_doubts(folder: Path, split: Split, by_child: Mapping[Path, list[Path]]) -> None:
    if loose := list_images(folder, below=False):
        _log.warning(
            "Skipped %d photos that are in no class folder, such as %s", len(loose), loose[0]
        )
    for path in archives_in(folder):
        if path not in by_child:
            _log.warning("Skipped %s: to make it a class, unpack it beside the others", path)
    spellings: dict[str, str] = {}
    for child in by_child:
        if (other := spellings.setdefault(loosely(name_of(child)), name_of(child))) != name_of(
            child
        ):
            _log.warning("Warning: '%s' and '%s' are taken as two classes", other, name_of(child))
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
