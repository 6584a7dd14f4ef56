"""Finding a data set's training and test parts, under the folders that downloads wrap them in."""

import re
from collections.abc import Collection
from pathlib import Path

from edge_nsvm.pictures.folders import (
    composed,
    list_files,
    list_folders,
    name_order,
    walk_files,
)
from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.data.archives import archive_stem, is_archive, unpacked
from edge_nsvm.training.data.clips import is_clip
from edge_nsvm.training.data.named_photos import labels_in_names
from edge_nsvm.training.data.part_names import SPLIT_NAMES, Split, part_of, preference, subject
from edge_nsvm.training.data.text import is_text

_UNLABELLED = re.compile(r"(^|[\W_])(pred(ict(ions?)?)?|unlabell?ed|samples?)($|[\W_])", re.I)
_DOWNLOAD_ENDING = re.compile(r"(-samples)?( ?\(\d+\))?$")
"""What Teachable Machine, and then a browser, adds to the name of a class."""


def name_of(child: Path) -> str:
    """What a folder or an archive is called, as a class or a part."""
    name = _DOWNLOAD_ENDING.sub("", archive_stem(child)) if is_archive(child) else child.name
    return composed(name)


def children(folder: Path) -> list[Path]:
    """The folders in `folder` that hold photos, and its archives too if those are under two."""
    found = list(filter(_holds_photos, list_folders(folder)))
    if len(found) < 2 and not holds_loose_photos(folder):
        found += archives_in(folder)
    return sorted(found, key=lambda child: name_order(name_of(child)))


def archives_in(folder: Path) -> list[Path]:
    """But for those that have been unpacked where they lie."""
    names = {path.name for path in list_folders(folder)}
    archives = filter(is_archive, list_files(folder))
    return [path for path in archives if not names & {archive_stem(path), name_of(path)}]


def holds_loose_photos(folder: Path) -> bool:
    """More than a cover picture or two, directly in `folder`."""
    photos = filter(is_image, list_files(folder))
    return any(count == 3 for count, _ in enumerate(photos, 1))


def unwrap(folder: Path, known: Collection[str] = ()) -> list[Path]:
    """`folder`, and each below it that is alone in its parent and is no `known` class."""
    trail = [folder]
    while len(inner := children(trail[-1])) == 1 and name_of(inner[0]) not in known:
        # A bare folder beside it is a class that has no photos yet.
        bare = (path for path in list_folders(trail[-1]) if next(walk_files(path), None) is None)
        if holds_loose_photos(trail[-1]) or any(bare):
            break
        # `train.zip` holds `train/`, as `seg_train/` holds `seg_train/`.
        if name_of(inner[0]) != composed(archive_stem(trail[-1])) and parts_in(trail[-1]):
            break
        trail.append(unpacked(inner[0]))
    return trail


def parts_in(folder: Path) -> dict[Split, list[Path]]:
    """The children of `folder` that are parts, the preferred first. Empty if they are classes."""
    found = children(folder)
    # A part whose classes are all still empty counts too.
    found += [c for c in list_folders(folder) if c not in found and part_of(c.name) and _nests(c)]
    named = sorted((c for c in found if part_of(name_of(c))), key=lambda c: preference(name_of(c)))
    parts = {split: [c for c in named if part_of(name_of(c)) == split] for split in SPLIT_NAMES}
    if not named:
        return {}
    # `train` beside `bus` is a class, and so are `valid` beside `invalid`, and `test tube`.
    if all(parts.values()):
        train, test = parts["train"][0], parts["test"][0]
        subjects, nested = {subject(name_of(train)), subject(name_of(test))}, _nests(train)
        if len(named) == len(found) and (
            nested or subjects == {""} or (len(subjects) == 1 and _is_labelled(train))
        ):
            return parts
        return parts if nested and (len(subjects) == 1 or _nests(test)) else {}
    others = [c for c in found if c not in named and not _UNLABELLED.search(name_of(c))]
    lone = not others and not subject(name_of(named[0]))
    return parts if lone and _nests(named[0]) else {}


def _nests(child: Path) -> bool:
    return is_archive(child) or bool(list_folders(child) or children(child))


def _is_labelled(part: Path) -> bool:
    """Whether a file or their names may label its photos. Otherwise it may be a class."""
    files = list_files(part)
    return any(map(is_text, [*files, *list_files(part.parent)])) or bool(
        labels_in_names(files, False)
    )


def _holds_photos(folder: Path) -> bool:
    return any(is_archive(path) or is_image(path) or is_clip(path) for path in walk_files(folder))
