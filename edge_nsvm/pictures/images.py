"""Reading a photo. Training, evaluation and `run` all come through here."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.image_header import Header, read_header

MAX_PIXELS = 250_000_000
"""Above the 200 megapixels of the largest phone sensors."""
MAX_FILE_BYTES = 1 << 30
FULL_SIZE_PIXELS = 1 << 22
"""A JPEG with more is decoded at a half, a quarter or an eighth of its width and height."""

_JPEG_END = b"\xff\xd9"
_FLAGS_BY_REDUCTION = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


def read_image(path: Path) -> Pixels:
    """The photo as upright 8-bit BGR: what `cv2.imread` gives, but for large JPEGs, reduced."""
    with _opened(path) as (file, header):
        content = bytearray(file.seek(0, os.SEEK_END))
        file.seek(0)
        file.readinto(content)
    # OpenCV ignores the profile, but libpng would print a warning about many a real one.
    del content[header.profile.start : header.profile.stop]
    pixels = None
    # OpenCV 4.6 would hand back a cut JPEG with its lower part made up.
    if header.format != "JPEG" or content.rfind(_JPEG_END, header.scan_offset) >= 0:
        with suppress(cv2.error):
            flags = _FLAGS_BY_REDUCTION[_reduction(header)]
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise EdgeNsvmError(f"{path}: the {header.format} file is truncated or damaged")
    return np.asarray(pixels, np.uint8)


def decode_bytes(path: Path) -> tuple[int, int]:
    """From the header alone: what `read_image(path)` takes at most, and what it returns."""
    try:
        with _opened(path) as (file, header):
            file_bytes = os.fstat(file.fileno()).st_size
    except EdgeNsvmError:
        return 0, 0
    width, height = (-(-side // _reduction(header)) for side in (header.width, header.height))
    output_bytes = 3 * width * height
    row_bytes = 128 * header.width
    # Once the decoder has let go, OpenCV copies its output, to turn it and to hand it over.
    return file_bytes + row_bytes + max(
        header.held_bytes, output_bytes
    ) + output_bytes, output_bytes


def _reduction(header: Header) -> int:
    """Depends on the photo alone, so that no memory budget can change a result."""
    if header.format != "JPEG":
        return 1
    return next(n for n in _FLAGS_BY_REDUCTION if header.pixels <= FULL_SIZE_PIXELS * n * n)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BufferedReader, Header]]:
    try:
        with path.open("rb") as file:
            yield file, _checked_header(path, file)
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot read: {error.strerror or error}") from error


def _checked_header(path: Path, file: BufferedReader) -> Header:
    try:
        header = read_header(file)
    except struct.error as error:
        raise EdgeNsvmError(f"{path}: the file is truncated or damaged") from error
    if header is None:
        file.seek(0)
        raise EdgeNsvmError(f"{path}: {_why_unknown(file.read(12))}")
    if header.pixels > MAX_PIXELS:
        raise EdgeNsvmError(
            f"{path}: {header.width}×{header.height} is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down."
        )
    if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
        raise EdgeNsvmError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
    return header


def _why_unknown(start: bytes) -> str:
    if not start:
        return "the file is empty"
    if start[4:8] == b"ftyp" and start[8:11] in (b"hei", b"hev", b"mif", b"msf", b"avi"):
        return (
            "HEIC and AVIF photos cannot be read. Convert them with `heif-convert IN OUT.jpg` "
            "(apt install libheif-examples), or set an iPhone to Camera > Formats > Most Compatible"
        )
    return "not a JPEG, PNG, WebP, BMP, TIFF or PNM image. If it is a photo, convert it to JPEG"
