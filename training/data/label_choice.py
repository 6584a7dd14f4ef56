"""Which of the files beside a data set's photos labels them, and which of its rows count."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import list_files, list_folders
from edge_nsvm.training.data.labels import (
    LabelFile,
    PhotoIndex,
    Row,
    is_label_file,
    labels_by_photo,
    read_label_file,
)
from edge_nsvm.training.data.parts import Split, children, name_of, part_of, preference

_log = logging.getLogger(__name__)


def labels_from_files(
    trail: list[Path],
    split: Split,
    photos: Sequence[Path],
    by_child: Mapping[Path, Sequence[Path]],
    given: Sequence[Path],
) -> dict[Path, str]:
    """The labels from the file nearest to the photos, unless the folders are the classes."""
    levels = [given] if given else [_label_files(folder) for folder in reversed(trail)]
    if not any(levels):
        return {}
    index, has_folders = PhotoIndex(photos), len(by_child) > 1 and not given
    for paths in levels:
        found: list[tuple[LabelFile, list[Row]]] = []
        for path in paths:
            try:
                file = read_label_file(path, index)
            except EdgeNsvmError:
                if has_folders:
                    continue
                raise
            if file and not (has_folders and _folders_are_classes(file, by_child)):
                home = path.parent if path.parent in trail else path.parent.parent
                below = trail[trail.index(home) + 1 :] if home in trail else []
                part = next((name_of(each) for each in below if part_of(name_of(each))), "")
                found.append((file, _rows_of_part(file.rows, part)))
        if found := _preferred(found, split):
            break
    else:
        return {}
    file, rows = found[0]
    for other, other_rows in found[1:]:
        if {(r.photo, r.labels) for r in other_rows} != {(r.photo, r.labels) for r in rows}:
            raise EdgeNsvmError(
                f"{file.path} and {other.path.name} both label the photos. "
                "Give the one to use in place of the folder"
            )
    _log.info("Taking the classes from %s", file.path)
    listed = {row.photo for row in file.rows}
    if unlisted := [photo for photo in photos if photo not in listed]:
        _log.warning(
            "Skipped %d photos that it does not list, such as %s", len(unlisted), unlisted[0]
        )
    return labels_by_photo(file, rows)


def _label_files(folder: Path) -> list[Path]:
    """Those in `folder`, and in a folder such as `labels/` that has no photos itself."""
    with_photos = children(folder)
    places = [folder, *(path for path in list_folders(folder) if path not in with_photos)]
    files = filter(is_label_file, (path for place in places for path in list_files(place)))
    # A competition's sample submission looks like labels, and is made up.
    return [path for path in files if "submission" not in path.name.lower()]


def _folders_are_classes(file: LabelFile, by_child: Mapping[Path, Sequence[Path]]) -> bool:
    """Rather than batches, such as `images_1` and `images_2`, that `file` sorts into classes."""
    folder_of = {photo: name_of(child) for child, found in by_child.items() for photo in found}
    pairs = {
        (folder_of[r.photo], name) for r in file.rows if r.photo in folder_of for name in r.labels
    }
    folders, names = ({pair[side] for pair in pairs} for side in (0, 1))
    return not file.headed or bool(folders & names) or len(pairs) == len(folders)


def _rows_of_part(rows: Sequence[Row], part: str) -> list[Row]:
    """Of a file above a part's folder: the parts may hold photos of the same names."""
    if not part:
        return list(rows)
    own = [row for row in rows if part_of(row.part) == part_of(part)]
    return own or [row for row in rows if row.photo and not row.part]


def _preferred(
    found: Sequence[tuple[LabelFile, list[Row]]], split: Split
) -> list[tuple[LabelFile, list[Row]]]:
    """The rows of the best part for `split`; else those of no part; else all, as for a folder."""
    parts = {row.part for _, rows in found for row in rows if row.photo and row.labels}
    own = {part: preference(part) for part in parts if part_of(part) == split}
    wanted = {part for part in own if own[part] == min(own.values())} or parts & {""} or parts
    # A row that names no part, among rows that do, is for training.
    allowed = wanted | {""} if split == "train" else wanted
    kept = [
        (file, [row for row in rows if row.part in allowed])
        for file, rows in found
        if any(row.part in wanted for row in rows)
    ]
    return [(file, rows) for file, rows in kept if any(row.photo and row.labels for row in rows)]
