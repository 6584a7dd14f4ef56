"""Data sets in the PASCAL VOC layout, and VOC 2007's average precision.

`ImageSets/Main/<class>_<set>.txt` has a line for each image of the set: its identifier, then 1
(present), −1 (absent) or 0 (only "difficult" objects). The image is `JPEGImages/<identifier>.jpg`.
"""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge_nsvm.benchmarks.reproduce.lists import Labelled, listed_image, numbered_lines
from edge_nsvm.common.errors import EdgeNsvmError

SETS_FOLDER = Path("ImageSets", "Main")


def read_voc(
    folder: Path, train: str = "trainval", test: str = "test"
) -> tuple[Labelled, Labelled]:
    """Two sets of a folder such as `VOCdevkit/VOC2007`."""
    suffix = f"_{train}.txt"
    found = (folder / SETS_FOLDER).glob(f"[!.]*{suffix}")
    classes = sorted(path.name.removesuffix(suffix) for path in found)
    if not classes:
        raise EdgeNsvmError(f"{folder / SETS_FOLDER}: there is no <class>{suffix} in it")
    return _read_set(folder, classes, train), _read_set(folder, classes, test)


def _read_set(folder: Path, classes: list[str], name: str) -> Labelled:
    files = [folder / SETS_FOLDER / f"{each}_{name}.txt" for each in classes]
    columns = [_read_signs(file) for file in files]
    for file, column in zip(files, columns, strict=True):
        if odd := column.keys() ^ columns[0].keys():
            raise EdgeNsvmError(f"{file}: only one of this and {files[0].name} lists {min(odd)}")
        if not any(column.values()):
            raise EdgeNsvmError(f"{file}: every label is 0, as in a set whose labels are withheld")
    images = folder / "JPEGImages"
    return Labelled(
        tuple(classes),
        tuple(listed_image(str(files[0]), images, f"{image}.jpg") for image in columns[0]),
        np.array([[column[image] for column in columns] for image in columns[0]], np.int8),
    )


def _read_signs(file: Path) -> dict[str, int]:
    signs: dict[str, int] = {}
    for place, line in numbered_lines(file):
        fields = line.rsplit(maxsplit=1)
        if len(fields) != 2 or fields[1] not in ("1", "+1", "0", "-1"):
            raise EdgeNsvmError(f"{place}: expected an image and 1, 0 or -1, not {line[:80]!r}")
        if fields[0] in signs:
            raise EdgeNsvmError(f"{place}: {fields[0]} is listed twice")
        signs[fields[0]] = int(fields[1])
    return signs


def eleven_point_ap(signs: ArrayLike, scores: ArrayLike) -> float:
    """The mean, over recalls of 0, 0.1 … 1, of the best precision at that recall or above.

    As in the development kit, a sign of 0 counts neither way and tied scores keep their order.
    """
    signs, scores = np.asarray(signs), np.asarray(scores, np.float64)
    if signs.ndim != 1 or signs.shape != scores.shape or np.isnan(scores).any():
        raise EdgeNsvmError("average precision needs one score, not NaN, for each sign")
    if not (signs > 0).any():
        raise EdgeNsvmError("average precision needs at least one positive image")
    ranked = signs[np.argsort(-scores, kind="stable")]
    hits = np.cumsum(ranked[ranked != 0] > 0)
    precision = hits / np.arange(1, len(hits) + 1)
    # In whole numbers, since 3 × 0.1 is more than 3 / 10 in floating point.
    return float(np.mean([precision[10 * hits >= step * hits[-1]].max() for step in range(11)]))
