"""Masks: pictures in which the objects' pixels are not black."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_nsvm.training.data.annotations.formats import UNNAMED
from edge_nsvm.training.data.annotations.marks import Entry, Mark
from edge_nsvm.training.data.parts import part_of

_FOLDER = re.compile(
    r"(\w+[ _-])?(masks?|ground[ _-]?truth|gt|labels|annotations|segmentation(class|object)?s?)",
    re.IGNORECASE,
)
_ENDING = re.compile(r"[ _.-](mask|label|gt|seg)$", re.IGNORECASE)
_VOID = 255
"""In a palette, what VOC draws around each object."""
_LEAST_PIXELS = 4


def may_be_mask(relative: Path) -> bool:
    """By its name or its folder's."""
    return bool(_ENDING.search(relative.stem)) or any(map(_FOLDER.fullmatch, relative.parts[:-1]))


def photo_names(mask: Path) -> tuple[str, ...]:
    return _ENDING.sub("", mask.stem), mask.stem


def mask_values(path: Path) -> NDArray[np.int32]:
    """A number for each pixel: 0 for none, else its palette index, grey level or 0xRRGGBB."""
    with Image.open(path) as image:
        lossy, indexed = image.format == "JPEG", image.mode == "P"
        values = np.asarray(image.convert("RGBA") if len(image.getbands()) > 1 else image, np.int32)
    if indexed:
        return np.where(values == _VOID, 0, values) if len(np.unique(values)) > 2 else values
    if values.ndim == 3:
        colours, alpha = values[..., :3], values[..., 3]
        if alpha.min() < alpha.max():
            colours = (colours if colours.any() else colours + 255) * (alpha > 127)[..., None]
        grey = lossy or not np.ptp(colours, axis=2).any()
        values = (colours.max(2) if grey else colours @ [1 << 16, 1 << 8, 1]).astype(np.int32)
    # A soft edge has levels that fill no 2 × 2 square.
    corner = values[1:, 1:]
    solid = (corner == values[:-1, 1:]) & (corner == values[1:, :-1]) & (corner == values[:-1, :-1])
    levels = np.unique(values[values > 0])
    if lossy or (64 < values.max() < 256 and len(levels) > len(set(corner[solid & (corner > 0)]))):
        return (values > max(values.max() // 2, 32)).astype(np.int32) * 255
    return values


def read_mask(path: Path, relative: Path, names: Sequence[str]) -> Iterator[Entry]:
    """Each connected region of one value is an object.

    Its class is its value's in `names`, or else the mask's folder, as in `ground_truth/crack/`.
    """
    values = mask_values(path)
    folders = relative.parts[:-1]
    start = max((n + 1 for n, name in enumerate(folders) if _FOLDER.fullmatch(name)), default=99)
    default = next((name for name in folders[start:] if not part_of(name)), UNNAMED)
    labels = dict(enumerate(name.partition(":")[0] for name in names))
    if "background" not in labels.get(0, "background").lower():
        labels = {number + 1: name for number, name in labels.items()}
    for name in names:
        if colour := re.match(r"([^:]+):(\d+),(\d+),(\d+)", name):
            red, green, blue = map(int, colour.groups()[1:])
            labels.setdefault(
                red if red == green == blue else red << 16 | green << 8 | blue, colour[1]
            )
    marks = []
    for value in np.unique(values[values > 0]).tolist():
        regions = cv2.connectedComponentsWithStats((values == value).astype(np.uint8))[2][1:]
        marks += [
            Mark(labels.get(value, default), left, top, left + width, top + height)
            for left, top, width, height, pixels in regions.tolist()
            if pixels >= min(_LEAST_PIXELS, regions[:, 4].max())
        ]
    yield Entry(path, photo_names(path), marks, (values.shape[1], values.shape[0]))
