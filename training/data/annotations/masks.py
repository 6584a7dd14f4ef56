"""Masks: pictures in which the objects' pixels are not black."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_nsvm.training.data.annotations.document import Document, Entry
from edge_nsvm.training.data.annotations.marks import UNNAMED, Mark
from edge_nsvm.training.data.part_names import part_of
from edge_nsvm.training.data.text import reading

_FOLDER = re.compile(
    r"(?!with|no[ _-]|missing)(\w+[ _-])?(masks?|ground[ _-]?truth|gt)([ _-](dir|images|\d+))?"
    r"|((train|test|val)\w*[ _-])?(labels|annotations)|(\w+[ _-])?segmentation(class|object)?s?",
    re.IGNORECASE,
)
_ENDING = re.compile(r"[ _.-](mask|label|gt|seg)$", re.IGNORECASE)
_VOID = 255
"""What VOC draws around each object."""
_LEAST_PIXELS = 4
_VOC = "/SegmentationClass/", "/SegmentationObject/"


def may_be_mask(path: Path, folders: Sequence[str]) -> bool:
    """By its name or its folders'."""
    return bool(_ENDING.search(path.stem)) or any(map(_FOLDER.fullmatch, folders))


def photo_name(mask: Path) -> str:
    """MVTec LOCO has a folder of masks for each photo, as `logical_anomalies/005/000.png`."""
    loco = mask.parent.name.isdigit() and mask.parent.parent.name.endswith("_anomalies")
    return mask.parent.name if loco else _ENDING.sub("", mask.stem)


def mask_values(path: Path) -> NDArray[np.int32]:
    """A number for each pixel: 0 for none, else its palette index, grey level or 0xRRGGBB."""
    with reading(path), Image.open(path) as image:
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
    if lossy or (64 < values.max() < 256 and _is_soft(values.astype(np.uint8))):
        return (values > max(values.max() // 2, 32)).astype(np.int32) * 255
    return values


def _is_soft(grey: NDArray[np.uint8]) -> bool:
    """Whether half the levels are an edge's: such pixels lie between a lower and a higher one."""
    square = np.ones((3, 3), np.uint8)
    between = (cv2.erode(grey, square) < grey) & (grey < cv2.dilate(grey, square))
    pixels, sloped = (
        np.bincount(each, minlength=256)[1:] for each in (grey.ravel(), grey[between])
    )
    return bool(2 * np.sum(sloped > 0.9 * pixels) >= np.count_nonzero(pixels))


def read(file: Document) -> Iterator[Entry]:
    """Each connected region of one value is an object.

    Its class is its value's in the list of classes, or else its folder, as `ground_truth/crack/`.
    """
    path, folders = file.path, file.index.folders(file.path)
    # VOC has each mask twice: one tells the classes, and the other the objects.
    twins = [path.as_posix().replace(*pair) for pair in (_VOC, _VOC[::-1])]
    objects, classes = (Path(twin) if Path(twin).exists() else path for twin in twins)
    if classes != path:
        return
    values = mask_values(path)
    start = max((n + 1 for n, name in enumerate(folders) if _FOLDER.fullmatch(name)), default=99)
    folder = next((name for name in folders[start:] if not part_of(name)), "")
    names = {} if _VOC[1] in path.as_posix() else file.class_lists.of(path)[0]
    if "background" not in names.get(0, "background").lower():
        names = {value + 1: name for value, name in names.items()}
    listed = {name for value, name in names.items() if value}
    marks = []
    for (x, y), box in _regions(values if objects == path else mask_values(objects) * (values > 0)):
        value = int(values[y, x])
        if value not in names and len(listed) > 1 and not folder:
            if value == _VOID:
                continue
            raise ValueError(f"the list of classes has no name for its value {value}")
        marks.append(Mark.box(names.get(value) or folder or min(listed, default=UNNAMED), *box))
    yield Entry(path, [photo_name(path), path.stem], marks, values.shape[::-1])


def _regions(values: NDArray[np.int32]) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """A pixel of each region's value, and its box. Each value is searched only where it lies."""
    places = np.argwhere(values > 0)[np.argsort(values[values > 0], kind="stable")]
    for own in np.split(places, np.flatnonzero(np.diff(values[tuple(places.T)])) + 1):
        if len(own):
            (top, left), (bottom, right), (y, x) = own.min(0), own.max(0) + 1, own[0]
            inside = (values[top:bottom, left:right] == values[y, x]).astype(np.uint8)
            stats = cv2.connectedComponentsWithStats(inside)[2][1:] + np.array([left, top, 0, 0, 0])
            kept = stats[stats[:, 4] >= min(_LEAST_PIXELS, stats[:, 4].max())]
            yield from (((x, y), box) for box in kept[:, :4].tolist())
