"""Sorting the files of a marked or an inspected set into photos, masks and the rest."""

import re
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import HEAT_MAP_SUFFIX, list_files, walk_files
from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.data.annotations.class_lists import is_class_list
from edge_nsvm.training.data.annotations.masks import may_be_mask, photo_name
from edge_nsvm.training.data.archives import is_archive, unpacked
from edge_nsvm.training.data.index import Index
from edge_nsvm.training.data.part_names import part_of
from edge_nsvm.training.data.text import is_text

_PREVIEWS = re.compile(r"(Annotations|SegmentationClass|SegmentationObject)?Visualization")
"""The folders in which LabelMe's converters draw the marks on the photos."""


def open_set(data: Path) -> tuple[Index, list[Path]]:
    """The index of a folder, an archive or the set around a file of labels, and its masks."""
    root = (data.parent if is_text(data) and data.is_file() else unpacked(data)).absolute()
    if is_text(data) and not any(map(is_image, walk_files(root))):
        root = root.parent
    pictures, files = [], []
    for path in walk_files(root):
        if is_text(path) or not is_image(path):
            files.append(path)
        elif not path.name.endswith(HEAT_MAP_SUFFIX):
            pictures.append(path)
    if not any(map(is_text, files)):  # makesense.ai exports its labels as an archive.
        archives = [path for path in files if is_archive(path) and path.name.startswith("labels")]
        files += [path for each in archives for path in walk_files(unpacked(each))]
    if part_of(root.name):  # Its list of classes may be that of the whole set.
        files += filter(is_class_list, list_files(root.parent))
    every = Index(root, ())
    pictures = [path for path in pictures if not any(map(_PREVIEWS.fullmatch, every.folders(path)))]
    suspects = {path for path in pictures if may_be_mask(path, every.folders(path))}
    # A folder called `face masks` holds photos, of which no other picture has the name.
    stems = {path.stem.casefold() for path in pictures if path not in suspects}
    paired = {path.parent for path in suspects if photo_name(path).casefold() in stems}
    masks = {p for p in suspects if p.parent in paired or "ground_truth" in every.folders(p)}
    photos = [path for path in pictures if path not in masks]
    if not photos:
        raise EdgeNsvmError(f"{data}: no photos found")
    return Index(root, photos, files), sorted(masks) + _masks_beside(root)


def _masks_beside(root: Path) -> list[Path]:
    """In MVTec's layout, those of `test/crack/` are in `ground_truth/crack/`."""
    for test in (root, root.parent):
        beside = test.parent / "ground_truth" / root.relative_to(test)
        if test.name == "test" and beside.is_dir():
            return list(filter(is_image, walk_files(beside)))
    return []
