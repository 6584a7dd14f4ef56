"""From a picture that Pillow has opened to upright pixels, in little memory."""

import logging
import os
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import MAX_SIDE, Pixels
from edge_nsvm.pictures.pillow import JPEG, MAX_PIXELS, FilePath, lenient

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

FULL_SIZE_PIXELS = 1 << 22
"""A camera's photo with more is read at a half, a quarter or an eighth of its width and height."""
STRIP_PIXELS = 1 << 17

_CAMERA_FORMATS = (*JPEG, "HEIF", "AVIF")
_EXIF_ORIENTATION = 0x0112
_MOST_MISSING = 0.1
"""Of a truncated JPEG's rows. With more of it grey, a label would be a guess."""

_log = logging.getLogger(__name__)


def reduction_of(image: "ImageFile", area: int | None) -> int:
    """Without `area` it depends on the photo alone, so that no memory budget changes a result."""
    pixels, reduction = image.width * image.height, 1
    most = FULL_SIZE_PIXELS if image.format in _CAMERA_FORMATS else MAX_PIXELS
    while max(image.size) > MAX_SIDE * reduction or (
        reduction < 8
        and (pixels > most * reduction**2 or (area and pixels >= area * (2 * reduction) ** 2))
    ):
        reduction *= 2
    return reduction


def load_jpeg(image: "ImageFile", reduction: int, path: FilePath) -> int:
    """Have libjpeg reduce the photo as it decodes. Returns by how much it did."""
    width = image.width
    image.draft(None, (max(width // reduction, 1), max(image.height // reduction, 1)))
    try:
        image.load()
    except OSError:
        # Some cameras omit the end marker. The rows that a file lacks come out mid-grey or black.
        with lenient():
            image.load()
        edge = np.asarray(image.crop((0, 0, min(image.width, 8), image.height)), int)
        shown = np.flatnonzero(((abs(edge - 128) > 1) & (edge > 0)).reshape(len(edge), -1).any(1))
        if (missing := 1 - (shown.max(initial=-1) + 1) / image.height) > _MOST_MISSING:
            raise EdgeNsvmError(
                f"the file is truncated, and {missing:.0%} of the photo is missing"
            ) from None
        _warn_of_truncation(os.fspath(path))
    return next(n for n in (1, 2, 4, 8) if -(-width // n) == image.width)


@lru_cache(1024)
def _warn_of_truncation(name: str) -> None:
    """Once, though training reads a photo several times."""
    _log.warning("Warning: %s is truncated, but nearly all of the photo is there", name)


def is_deep(image: "ImageFile") -> bool:
    if image.mode[0] in "IF":
        return True
    if image.format == "TIFF":
        return image.mode.startswith("RGB") and 16 in image.getexif().get(258, ())
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)


def deep_samples(image: "ImageFile", path: FilePath) -> NDArray[Any]:
    """Grey as it is stored, or BGR that is upright already."""
    if image.mode[0] in "IF":
        return np.asarray(image)
    import cv2  # Pillow keeps only the upper 8 bits of colour.

    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if samples is None:
        raise EdgeNsvmError("the file is truncated or damaged")
    return samples


def orientation_of(image: "Image") -> int:
    try:
        orientation = image.getexif().get(_EXIF_ORIENTATION, 1)
    except Exception:  # Viewers show a photo whose EXIF data is damaged.
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def turned_upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    stored = stored[::-1] if orientation in (3, 4, 6, 7) else stored
    stored = stored[:, ::-1] if orientation in (2, 3, 7, 8) else stored
    return stored.swapaxes(0, 1) if orientation > 4 else stored


def visible(image: "Image") -> "Image":
    """Alpha is ignored, unless it is the whole drawing: ink of one colour on a clear ground."""
    if image.has_transparency_data:
        both = image if image.mode == "RGBA" else image.convert("RGBA")
        *colours, alpha = np.array(both.getextrema())
        if alpha[0] < alpha[1] and not np.ptp(colours, axis=1).any():
            dark = np.mean(colours) < 128
            return both.getchannel("A").point(lambda cover: 255 - cover if dark else cover)
    return image


def as_bgr(image: "Image", reduction: int, orientation: int) -> Pixels:
    """Converts, reduces and turns a strip at a time, so that no whole copy is made on the way."""
    width, height = (-(-side // reduction) for side in image.size)
    upright = np.empty((width, height, 3) if orientation > 4 else (height, width, 3), np.uint8)
    stored = upright.swapaxes(0, 1) if orientation > 4 else upright
    stored = stored[::-1] if orientation in (3, 4, 6, 7) else stored
    stored = stored[:, ::-1] if orientation in (2, 3, 7, 8) else stored
    rows = max(STRIP_PIXELS // (image.width * reduction), 1)
    for top in range(0, height, rows):
        bottom = min((top + rows) * reduction, image.height)
        strip = image.crop((0, top * reduction, image.width, bottom))
        strip = strip if strip.mode == "RGB" else strip.convert("RGB")
        content = (strip.reduce(reduction) if reduction > 1 else strip).tobytes("raw", "BGR")
        stored[top : top + rows] = np.frombuffer(content, np.uint8).reshape(-1, width, 3)
    return upright
