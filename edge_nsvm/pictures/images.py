"""Reading a photo, and what its header says. Training, evaluation and `run` all come here."""

import io
import mimetypes
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.levels import Levels, keeping, own_levels, to_eight_bits
from edge_nsvm.pictures.pillow import JPEG, FilePath, opened
from edge_nsvm.pictures.pixels import (
    as_bgr,
    deep_samples,
    is_deep,
    load_jpeg,
    orientation_of,
    reduction_of,
    turned_upright,
    visible,
)

_EXIF_PHOTO, _EXIF_TAKEN = 0x8769, 0x9003


def read_image(path: FilePath, *, levels: Levels | None = None, area: int | None = None) -> Pixels:
    """The photo as upright 8-bit BGR.

    `levels` is a model's `view.levels`: the samples of a deeper picture that are black and white.
    With `area`, the photo is halved up to three times, as long as it keeps that many pixels.
    """
    from PIL.Image import fromarray

    with opened(path) as image:
        reduction = reduction_of(image, area)
        if is_deep(image):
            samples = deep_samples(image, path)
            if samples.ndim == 2:
                samples = turned_upright(samples, orientation_of(image))
            pixels = to_eight_bits(samples, levels or own_levels(samples))
            shallow = fromarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels)
            return keeping(as_bgr(shallow, reduction, 1), samples, levels)
        if image.format in JPEG:
            reduction //= load_jpeg(image, reduction, path)
        image.load()
        return as_bgr(visible(image), reduction, orientation_of(image))


def read_deep_samples(path: FilePath) -> NDArray[Any] | None:
    """The samples as stored, if they have over 8 bits. Other photos are not decoded."""
    with opened(path) as image:
        return deep_samples(image, path) if is_deep(image) else None


def image_size(path: FilePath) -> tuple[int, int]:
    """The upright width and height, before any reduction."""
    with opened(path) as image:
        # Pillow gives a TIFF's size upright already.
        turned = image.format != "TIFF" and orientation_of(image) > 4
        return (image.height, image.width) if turned else image.size


def exif_time(path: FilePath) -> str:
    """When the photo was taken, as `2024:05:31 18:02:00`. Empty if it does not say."""
    try:
        with opened(path) as image:
            # Pillow would decode a whole PNG in search of EXIF data at its end.
            if image.format == "PNG" and "exif" not in image.info:
                return ""
            return str(image.getexif().get_ifd(_EXIF_PHOTO).get(_EXIF_TAKEN, ""))
    except EdgeNsvmError:
        return ""


def is_image(path: Path) -> bool:
    """Whether the decoder knows the file, or its name says that it should."""
    if (mimetypes.guess_type(f"_{path.suffix}", strict=False)[0] or "").startswith("image/"):
        return True
    try:
        with opened(path) as image, path.open("rb") as file:
            # One JPEG straight after another is a camera's raw MJPEG video.
            return image.format != "JPEG" or b"\xff\xd9\xff\xd8" not in file.read(4 << 20)
    except EdgeNsvmError:
        return False


def image_suffix(content: bytes) -> str:
    """By the content, as phones hand over JPEGs named `.heic` or nothing at all."""
    try:
        with opened(io.BytesIO(content)) as image:
            kind = str(image.format)
    except EdgeNsvmError:
        return ".jpg"
    return ".jpg" if kind in JPEG else f".{kind.lower()}"
