"""A photo's size, read from its header: OpenCV can only tell it after decoding."""

import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_BASELINE = (0xC0, 0xC1)
_JPEG_SCAN = 0xDA
_MOST_SEGMENTS = 10_000
_PNM = re.compile(rb"P[1-6](?:\s|#[^\n]*\n)+(\d{1,9})(?:\s|#[^\n]*\n)+(\d{1,9})\s")


@dataclass(frozen=True)
class Header:
    format: str
    width: int
    height: int
    held_bytes: int = 0
    """What the decoder holds besides its output, whatever size it is asked for."""
    scan_offset: int = 0
    """Where a JPEG's own data starts, after any thumbnail."""
    profile: range = range(0)
    """The bytes of a PNG's colour profile chunk."""

    @property
    def pixels(self) -> int:
        return self.width * self.height


def read_header(file: BinaryIO) -> Header | None:
    """None for an unknown format. Raises `struct.error` for a header that is cut or garbled."""
    start = file.read(1024)
    if start.startswith(b"\xff\xd8\xff"):
        return _jpeg(file)
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return _png(file, *struct.unpack_from(">II", start, 16))
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return _webp(start)
    if start.startswith((b"II*\0", b"MM\0*")):
        return _tiff(file, "<" if start.startswith(b"II") else ">")
    if start.startswith(b"BM"):
        width, height = struct.unpack_from("<HH" if start[14:15] == b"\x0c" else "<ii", start, 18)
        return Header("BMP", abs(width), abs(height))
    if match := _PNM.match(start):
        return Header("PNM", int(match[1]), int(match[2]))
    return None


def _unpack(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _jpeg(file: BinaryIO) -> Header:
    """Walks the segments, as an EXIF thumbnail has a frame header of its own. Stops at the scan."""
    file.seek(2)
    frame = None
    for _ in range(_MOST_SEGMENTS):
        lead, marker = _unpack(file, "BB")
        if lead != 0xFF or marker in (0x00, 0xFF):  # Padding, which libjpeg also steps over.
            file.seek(-1, 1)
            continue
        end = file.tell() + _unpack(file, ">H")[0]
        if marker in _JPEG_FRAMES and frame is None:
            _, height, width, components = _unpack(file, ">BHHB")
            sampling = [(byte >> 4, byte & 15) for byte in _unpack(file, "xBx" * components)]
            frame = marker, width, height, sampling
        elif marker == _JPEG_SCAN and frame is not None:
            kind, width, height, sampling = frame
            if kind in _JPEG_BASELINE and _unpack(file, "B")[0] == len(sampling):
                return Header("JPEG", width, height, scan_offset=end)
            # With several scans, libjpeg keeps every int16 coefficient of the whole picture.
            blocks = [across * down for across, down in sampling] or [1]
            samples = (width + 32) * (height + 32) * sum(blocks) // max(*blocks, 1)
            return Header("JPEG", width, height, 2 * samples, scan_offset=end)
        file.seek(end)
    raise struct.error("no scan")


def _png(file: BinaryIO, width: int, height: int) -> Header:
    offset, held_bytes, profile = 8, 0, range(0)
    for _ in range(_MOST_SEGMENTS):
        file.seek(offset)
        length, kind = struct.unpack(">I4s", file.read(8))
        chunk = range(offset, offset + 12 + length)
        if kind == b"IDAT":
            return Header("PNG", width, height, held_bytes, profile=profile)
        if kind == b"iCCP":
            profile = chunk
        elif kind == b"acTL":  # An animation is composed on three canvases of 16-bit RGBA.
            held_bytes = 24 * width * height
        offset = chunk.stop
    raise struct.error("no pixels")


def _webp(start: bytes) -> Header:
    if start[12:16] == b"VP8X":
        width, height = (
            int.from_bytes(side, "little") + 1 for side in struct.unpack_from("3s3s", start, 24)
        )
    elif start[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", start, 21)
        width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    else:
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", start, 26))
    # Two BGRA canvases for a lossless or animated file, and the decoder's tables.
    return Header("WebP", width, height, 10 * width * height)


def _tiff(file: BinaryIO, order: str) -> Header:
    file.seek(4)
    file.seek(_unpack(file, order + "I")[0])
    tags = {}
    for _ in range(_unpack(file, order + "H")[0]):
        tag, kind, _ = _unpack(file, order + "HHI")
        tags[tag] = _unpack(file, order + ("Hxx" if kind == 3 else "I"))[0]
    width, height = tags.get(256, 0), tags.get(257, 0)
    # One strip may be the whole picture: 16-bit RGBA as stored, again as 8-bit, and some slack.
    return Header("TIFF", width, height, 14 * width * height)
