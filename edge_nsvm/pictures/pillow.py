"""Opening a file with Pillow, which is loaded for the first one, and naming what goes wrong."""

import io
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

FilePath: TypeAlias = str | os.PathLike[str]

MAX_PIXELS = 250_000_000
"""Above the 200 megapixels of the largest phone sensors."""
JPEG = ("JPEG", "MPO")

_NOT_DECODED = ("EPS", "WMF", "MPEG", "HDF5", "GRIB", "BUFR")
"""Pillow only recognises these, or hands them to another program."""
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


class _Leniency(threading.local):
    """Pillow's LOAD_TRUNCATED_IMAGES, for each thread: the others may be reading photos too."""

    on = False

    def __bool__(self) -> bool:
        return self.on


_leniency = _Leniency()


@contextmanager
def lenient() -> Iterator[None]:
    """Within the block, Pillow passes over a PNG's faulty notes, and makes up what a file lacks."""
    _leniency.on = True
    try:
        yield
    finally:
        _leniency.on = False


@contextmanager
def opened(path: FilePath | io.BytesIO) -> Iterator["ImageFile"]:
    from PIL import Image, UnidentifiedImageError

    too_large = f"over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down"
    try:
        with lenient():
            image = Image.open(path, formats=_formats())
        with image:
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


@cache
def _formats() -> list[str]:
    from PIL import Image, ImageFile

    Image.init()
    if "HEIF" not in Image.OPEN:
        Image.register_open("HEIF", _open_heif, lambda start: start[8:12] in _HEIF_BRANDS)
    ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES or _leniency  # type: ignore[assignment]
    if Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    # Such as for faulty EXIF data, in a photo that is read all the same.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # Formats with a signature go first: the others accept much that is not theirs.
    known = [name for name in Image.ID if name not in _NOT_DECODED]
    return sorted(known, key=lambda name: Image.OPEN[name][1] is None)


def _open_heif(file: IO[bytes], name: str | bytes) -> Any:
    """Its codecs take megabytes, and 32-bit ARM has no wheel of them."""
    try:
        from pillow_heif import HeifImageFile
    except ImportError as error:
        raise EdgeNsvmError("to read HEIC, install pillow-heif, or convert it to JPEG") from error
    return HeifImageFile(file, name)  # type: ignore[no-untyped-call, unused-ignore]
