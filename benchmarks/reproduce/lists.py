"""A data set kept as a list of training images and a list of test images, as MIT Indoor-67 is.

A line is `class/photo.jpg`. For several labels per image, they follow the path after tabs;
`?label` leaves the image out of that label's problem.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.data.text import read_text

LIST_NAMES = (("TrainImages.txt", "TestImages.txt"), ("train.txt", "test.txt"))
_IMAGE_FOLDERS = ("Images", "images")


@dataclass(frozen=True, eq=False)
class Labelled:
    """Images that may each have any number of labels."""

    classes: tuple[str, ...]
    paths: tuple[Path, ...]
    signs: NDArray[np.int8]
    """Images × classes: 1 present, −1 absent, 0 left out of training and of the AP."""


def read_lists(folder: Path) -> tuple[Labelled, Labelled]:
    """The training and test parts. Paths start at `Images/` if there is one, else at `folder`."""
    names = next((pair for pair in LIST_NAMES if (folder / pair[0]).is_file()), None)
    if names is None:
        expected = ", or ".join(" and ".join(pair) for pair in LIST_NAMES)
        raise EdgeNsvmError(f"{folder}: no lists found. Expected {expected}")
    root = next((folder / name for name in _IMAGE_FOLDERS if (folder / name).is_dir()), folder)
    train, test = (_read_list(folder / name, root) for name in names)
    classes = tuple(sorted({label for labels in train.values() for label in labels}))
    for path, labels in test.items():
        if path in train:
            raise EdgeNsvmError(f"{folder / names[1]}: {path} is in {names[0]} too")
        if unknown := labels.keys() - set(classes):
            raise EdgeNsvmError(f"{folder / names[1]}: '{min(unknown)}' is not in {names[0]}")
    return _labelled(classes, train), _labelled(classes, test)


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place as `file:number`."""
    text = read_text(path)
    if not text.strip():
        raise EdgeNsvmError(f"{path}: the list is empty")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}:{number}", line.strip()


def listed_image(place: str, root: Path, name: str) -> Path:
    path = root / name
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        raise EdgeNsvmError(f"{place}: there is no image {path}")
    return path


def _read_list(path: Path, root: Path) -> dict[Path, dict[str, int]]:
    lines = list(numbered_lines(path))
    has_labels = any("\t" in line for _, line in lines)
    images: dict[Path, dict[str, int]] = {}
    for place, line in lines:
        name, *labels = filter(None, map(str.strip, line.split("\t")))
        name = name.replace("\\", "/")
        image = listed_image(place, root, name)
        if image in images:
            raise EdgeNsvmError(f"{place}: {name} is listed twice")
        if not has_labels:
            labels = [PurePosixPath(name).parent.name]
            if not labels[0]:
                raise EdgeNsvmError(f"{place}: {name} needs a class folder, or labels after a tab")
        images[image] = {label.removeprefix("?"): int(label[0] != "?") for label in labels}
    return images


def _labelled(classes: tuple[str, ...], images: dict[Path, dict[str, int]]) -> Labelled:
    signs = [[labels.get(name, -1) for name in classes] for labels in images.values()]
    return Labelled(classes, tuple(images), np.array(signs, np.int8))
