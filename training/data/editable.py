"""Class folders for the teaching page, which changes a data set where it lies."""

import logging
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import is_junk, list_folders
from edge_nsvm.training.data.archives import archive_stem
from edge_nsvm.training.data.folders import Dataset, read_classes, split_folder
from edge_nsvm.training.data.parts import name_of

_log = logging.getLogger(__name__)


def editable(data: Path) -> Path:
    """`data` if it is class folders or is new. Otherwise a copy of it as such, made only once."""
    whole = data.resolve()
    copy = whole.with_name(
        f"{Path(archive_stem(whole)).stem if data.is_file() else whole.name}-classes"
    )
    try:
        train = read_classes(data, "train")
    except EdgeNsvmError:
        if data.is_file():
            raise
        return data
    if data.is_dir() and _is_in_class_folders(train, data):
        return data
    if not copy.exists():
        parts = {"": train}
        with suppress(EdgeNsvmError):
            test = read_classes(data, "test", train.classes)
            if set(test.paths).isdisjoint(train.paths):
                parts = {"train": train, "test": test}
        with tempfile.TemporaryDirectory(prefix=".edge-nsvm-", dir=copy.parent) as draft:
            for part, dataset in parts.items():
                _copy(dataset, Path(draft, "set", part))
            Path(draft, "set").rename(copy)
    _log.info("Teaching in %s, a copy of %s as class folders", copy, data)
    return copy


def _is_in_class_folders(dataset: Dataset, data: Path) -> bool:
    root = split_folder(data, "train")
    names = {folder.name: name_of(folder) for folder in list_folders(root)}
    return root.is_relative_to(data) and all(
        path.is_relative_to(root)
        and names.get(path.relative_to(root).parts[0]) == dataset.classes[label]
        for path, label in zip(dataset.paths, dataset.labels, strict=True)
    )


def _copy(dataset: Dataset, root: Path) -> None:
    for path, label in (*zip(dataset.paths, dataset.labels, strict=True), *dataset.clips):
        name = dataset.classes[label].replace("/", "-")
        folder = root / f"{'_' * is_junk(name)}{name}"
        folder.mkdir(parents=True, exist_ok=True)
        place, number = folder / path.name, 1
        while place.exists():
            number += 1
            place = folder / f"{path.stem} ({number}){path.suffix}"
        shutil.copyfile(path, place)
