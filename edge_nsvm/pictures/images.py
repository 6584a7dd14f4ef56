"""Reading a photo. Training, evaluation and `run` all come through here.

Pillow says what a file is, and decodes it. It is loaded when the first file is opened.
"""

import io
import logging
import mimetypes
import os
import shutil
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import MAX_SIDE, Pixels
from edge_nsvm.pictures.levels import MOST_KEPT_SAMPLES, Levels, keeping, own_levels, to_eight_bits

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

FilePath: TypeAlias = str | os.PathLike[str]

MAX_PIXELS = 250_000_000
"""Above the 200 megapixels of the largest phone sensors."""
FULL_SIZE_PIXELS = 1 << 22
"""A camera's photo with more is read at a half, a quarter or an eighth of its width and height."""

_JPEG = ("JPEG", "MPO")
_CAMERA_FORMATS = (*_JPEG, "HEIF", "AVIF")
_NOT_DECODED = ("EPS", "WMF", "MPEG", "HDF5", "GRIB", "BUFR")
"""Pillow only recognises these, or hands them to another program."""
_HELD_BYTES = {"WEBP": 13, "HEIF": 5, "AVIF": 7, "TIFF": 5, "JPEG2000": 20}
"""What a decoder holds for each pixel, beside Pillow's picture and the file. Measured."""
_OPENCV_BYTES = 20 << 20
_STRIP_PIXELS = 1 << 17
_EXIF_ORIENTATION, _EXIF_PHOTO, _EXIF_TAKEN = 0x0112, 0x8769, 0x9003
_MOST_MISSING = 0.1
"""Of a truncated JPEG's rows. With more of it grey, a label would be a guess."""
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"eXIf")
"""Those before the pixels that bear on them."""

_log = logging.getLogger(__name__)


def read_image(path: FilePath, *, levels: Levels | None = None, area: int | None = None) -> Pixels:
    """The photo as upright 8-bit BGR.

    `levels` is a model's `view.levels`: the samples of a deeper picture that are black and white.
    With `area`, the photo is halved up to three times, as long as it keeps that many pixels.
    """
    with _opened(path) as image:
        reduction = _reduction(image, area)
        if _is_deep(image):
            samples = _deep_samples(image, path)
            if samples.ndim == 2:
                samples = _upright(samples, _orientation(image))
            pixels = to_eight_bits(samples, levels or own_levels(samples))
            pixels = _as_bgr(
                _from_array(pixels[..., ::-1] if pixels.ndim == 3 else pixels), reduction, 1
            )
            return keeping(pixels, samples, levels)
        if image.format in _JPEG:
            reduction //= _load_jpeg(image, reduction, path)
        image.load()
        return _as_bgr(_visible(image), reduction, _orientation(image))


def read_deep_samples(path: FilePath) -> NDArray[Any] | None:
    """The samples as stored, if they have over 8 bits. Other photos are not decoded."""
    with _opened(path) as image:
        return _deep_samples(image, path) if _is_deep(image) else None


def image_size(path: FilePath) -> tuple[int, int]:
    """The upright width and height, before any reduction."""
    with _opened(path) as image:
        # Pillow gives a TIFF's size upright already.
        turned = image.format != "TIFF" and _orientation(image) > 4
        return (image.height, image.width) if turned else image.size


def exif_time(path: FilePath) -> str:
    """When the photo was taken, as `2024:05:31 18:02:00`. Empty if it does not say."""
    try:
        with _opened(path) as image:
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
        with _opened(path) as image, path.open("rb") as file:
            # One JPEG straight after another is a camera's raw MJPEG video.
            return image.format != "JPEG" or b"\xff\xd9\xff\xd8" not in file.read(4 << 20)
    except EdgeNsvmError:
        return False


def image_suffix(content: bytes) -> str:
    """By the content, as phones hand over JPEGs named `.heic` or nothing at all."""
    try:
        with _opened(io.BytesIO(content)) as image:
            kind = str(image.format)
    except EdgeNsvmError:
        return ".jpg"
    return ".jpg" if kind in _JPEG else f".{kind.lower()}"


def decode_bytes(path: FilePath, area: int | None = None) -> tuple[int, int]:
    """From the header alone: what `read_image` takes at most, and what it returns."""
    try:
        with _opened(path) as image:
            reduction, pixels = _reduction(image, area), image.width * image.height
            output = 3 * -(-image.width // reduction) * -(-image.height // reduction)
            # Pillow keeps colour in four bytes a pixel, and a pointer to each row.
            held = 8 * image.height + 32 * max(_STRIP_PIXELS, reduction * image.width)
            if image.format in _JPEG:
                return held + 4 * output // 3 + max(output, _coefficient_bytes(image)), output
            each = 4 + _HELD_BYTES.get(str(image.format), 0)
            if _is_deep(image):
                each += 9
                output += 6 * pixels * (pixels <= MOST_KEPT_SAMPLES)
                held += _OPENCV_BYTES * (image.mode[0] not in "IF")
            each += 4 * (image.has_transparency_data and image.mode != "RGBA")
            return held + each * pixels + Path(path).stat().st_size + output, output
    except EdgeNsvmError:
        return 0, 0


@cache
def _formats() -> list[str]:
    import pi_heif
    from PIL import Image, PngImagePlugin

    Image.init()
    pi_heif.register_heif_opener()
    if Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    # Photoshop writes megabytes of history into a PNG.
    PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 32 << 20)
    # Such as for faulty EXIF data, in a photo that is read all the same.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # Formats with a signature go first: the others accept much that is not theirs.
    known = [name for name in Image.ID if name not in _NOT_DECODED]
    return sorted(known, key=lambda name: Image.OPEN[name][1] is None)


@contextmanager
def _opened(path: FilePath | io.BytesIO) -> Iterator["ImageFile"]:
    from PIL import Image, UnidentifiedImageError

    too_large = f"over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down"
    try:
        with _open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise EdgeNsvmError(f"{image.width}×{image.height} is {too_large}")
            yield image
    except MemoryError:
        raise
    # On a damaged file, Pillow's plugins raise errors of nearly every type.
    except Exception as error:
        if isinstance(error, EdgeNsvmError):
            cause = str(error)
        elif isinstance(error, Image.DecompressionBombError):
            cause = f"the picture is {too_large}"
        elif isinstance(error, UnidentifiedImageError):
            cause = "not a picture in a known format, or truncated. If it opens elsewhere, "
            cause += "convert it to JPEG"
            if not isinstance(path, io.BytesIO) and not Path(path).stat().st_size:
                cause = "the file is empty"
        elif isinstance(error, OSError) and error.strerror:
            cause = f"cannot read: {error.strerror}"
        else:
            cause = f"the file is truncated or damaged ({str(error).strip()})"
        raise EdgeNsvmError(f"{path}: {cause}") from error


def _open(path: FilePath | io.BytesIO) -> "ImageFile":
    from PIL import Image

    try:
        return Image.open(path, formats=_formats())
    except (OSError, ValueError):
        if not (bare := _bare_png(path)):
            raise
        return Image.open(bare, formats=["PNG"])


def _bare_png(path: FilePath | io.BytesIO) -> io.BytesIO | None:
    """A PNG without its notes. Viewers pass over a faulty one, where Pillow refuses the file."""
    with (
        io.BytesIO(path.getvalue())
        if isinstance(path, io.BytesIO)
        else Path(path).open("rb") as file
    ):
        if file.read(8) != _PNG_SIGNATURE:
            return None
        bare = io.BytesIO()
        bare.write(_PNG_SIGNATURE)
        while len(head := file.read(8)) == 8:
            size, kind = struct.unpack(">I4s", head)
            if kind == b"IDAT":
                bare.write(head)
                shutil.copyfileobj(file, bare)
                return bare
            if kind in _PNG_CHUNKS and size < 1 << 20:
                bare.write(head + file.read(size + 4))
            else:
                file.seek(size + 4, os.SEEK_CUR)
    return None


def _reduction(image: "ImageFile", area: int | None) -> int:
    """Without `area` it depends on the photo alone, so that no memory budget changes a result."""
    pixels, reduction = image.width * image.height, 1
    most = FULL_SIZE_PIXELS if image.format in _CAMERA_FORMATS else MAX_PIXELS
    while max(image.size) > MAX_SIDE * reduction or (
        reduction < 8
        and (pixels > most * reduction**2 or (area and pixels >= area * (2 * reduction) ** 2))
    ):
        reduction *= 2
    return reduction


def _load_jpeg(image: Any, reduction: int, path: FilePath) -> int:
    """Have libjpeg reduce the photo as it decodes. Returns by how much it did."""
    # libjpeg reads a few bytes ahead, which a camera that omits the end marker has not written.
    read, padding = image.fp.read, iter([bytes(8), b"\xff\xd9"])
    image.load_read = lambda size: read(size) or next(padding, b"")
    width = image.width
    image.draft(None, (max(width // reduction, 1), max(image.height // reduction, 1)))
    image.load()
    if next(padding, None) is None:
        # Given an early end marker, libjpeg makes the blocks that it lacks mid-grey.
        edge = np.asarray(image.crop((0, 0, min(image.width, 8), image.height)), int)
        shown = np.flatnonzero((abs(edge - 128) > 1).reshape(image.height, -1).any(1))
        if (missing := 1 - (shown.max(initial=-1) + 1) / image.height) > _MOST_MISSING:
            raise EdgeNsvmError(f"the file is truncated, and {missing:.0%} of the photo is missing")
        _warn_of_truncation(os.fspath(path))
    return next(n for n in (1, 2, 4, 8) if -(-width // n) == image.width)


@lru_cache(1024)
def _warn_of_truncation(name: str) -> None:
    """Once, though training reads a photo several times."""
    _log.warning("Warning: %s is truncated, but nearly all of the photo is there", name)


def _coefficient_bytes(image: Any) -> int:
    """For a progressive JPEG, libjpeg keeps every int16 coefficient of the whole picture."""
    if not image.info.get("progressive"):
        return 0
    blocks = [across * down for _, across, down, _ in image.layer]
    return int(2 * (image.width + 32) * (image.height + 32) * sum(blocks) // max(*blocks, 1))


def _is_deep(image: "ImageFile") -> bool:
    if image.mode[0] in "IF":
        return True
    if image.format == "TIFF":
        return image.mode.startswith("RGB") and 16 in image.getexif().get(258, ())
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)


def _deep_samples(image: "ImageFile", path: FilePath) -> NDArray[Any]:
    """Grey as it is stored, or BGR that is upright already."""
    if image.mode[0] in "IF":
        return np.asarray(image)
    import cv2  # Pillow keeps only the upper 8 bits of colour.

    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if samples is None:
        raise EdgeNsvmError("the file is truncated or damaged")
    return samples


def _from_array(pixels: Pixels) -> "Image":
    from PIL import Image

    return Image.fromarray(pixels)


def _orientation(image: "Image") -> int:
    try:
        orientation = image.getexif().get(_EXIF_ORIENTATION, 1)
    except Exception:  # Viewers show a photo whose EXIF data is damaged.
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def _upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    stored = stored[::-1] if orientation in (3, 4, 6, 7) else stored
    stored = stored[:, ::-1] if orientation in (2, 3, 7, 8) else stored
    return stored.swapaxes(0, 1) if orientation > 4 else stored


def _visible(image: "Image") -> "Image":
    """Alpha is ignored, unless it is the whole drawing: ink of one colour on a clear ground."""
    if image.has_transparency_data:
        both = image if image.mode == "RGBA" else image.convert("RGBA")
        *colours, alpha = np.array(both.getextrema())
        if alpha[0] < alpha[1] and not np.ptp(colours, axis=1).any():
            dark = np.mean(colours) < 128
            return both.getchannel("A").point(lambda cover: 255 - cover if dark else cover)
    return image


def _as_bgr(image: "Image", reduction: int, orientation: int) -> Pixels:
    """Converts, reduces and turns a strip at a time, so that no whole copy is made on the way."""
    width, height = (-(-side // reduction) for side in image.size)
    upright = np.empty((width, height, 3) if orientation > 4 else (height, width, 3), np.uint8)
    stored = upright.swapaxes(0, 1) if orientation > 4 else upright
    stored = stored[::-1] if orientation in (3, 4, 6, 7) else stored
    stored = stored[:, ::-1] if orientation in (2, 3, 7, 8) else stored
    rows = max(_STRIP_PIXELS // (image.width * reduction), 1)
    for top in range(0, height, rows):
        bottom = min((top + rows) * reduction, image.height)
        strip = image.crop((0, top * reduction, image.width, bottom))
        strip = strip if strip.mode == "RGB" else strip.convert("RGB")
        content = (strip.reduce(reduction) if reduction > 1 else strip).tobytes("raw", "BGR")
        stored[top : top + rows] = np.frombuffer(content, np.uint8).reshape(-1, width, 3)
    return upright
