"""The memory that reading a photo will take, from its header alone."""

from pathlib import Path
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.levels import MOST_KEPT_SAMPLES
from edge_nsvm.pictures.pillow import JPEG, FilePath, opened
from edge_nsvm.pictures.pixels import STRIP_PIXELS, is_deep, reduction_of

_HELD_BYTES = {"WEBP": 13, "HEIF": 5, "AVIF": 7, "TIFF": 5, "JPEG2000": 20}
"""What a decoder holds for each pixel, beside Pillow's picture and the file. Measured."""
_OPENCV_BYTES = 20 << 20


def decode_bytes(path: FilePath, area: int | None = None) -> tuple[int, int]:
    """What `read_image` takes at most, and what it returns."""
    try:
        with opened(path) as image:
            reduction, pixels = reduction_of(image, area), image.width * image.height
            output = 3 * -(-image.width // reduction) * -(-image.height // reduction)
            # Pillow keeps colour in four bytes a pixel, and a pointer to each row.
            held = 8 * image.height + 32 * max(STRIP_PIXELS, reduction * image.width)
            if image.format in JPEG:
                return held + 4 * output // 3 + max(output, _coefficient_bytes(image)), output
            each = 4 + _HELD_BYTES.get(str(image.format), 0)
            if is_deep(image):
                each += 9
                output += 6 * pixels * (pixels <= MOST_KEPT_SAMPLES)
                held += _OPENCV_BYTES * (image.mode[0] not in "IF")
            each += 4 * (image.has_transparency_data and image.mode != "RGBA")
            return held + each * pixels + Path(path).stat().st_size + output, output
    except EdgeNsvmError:
        return 0, 0


def _coefficient_bytes(image: Any) -> int:
    """For a progressive JPEG, libjpeg keeps every int16 coefficient of the whole picture."""
    if not image.info.get("progressive"):
        return 0
    blocks = [across * down for _, across, down, _ in image.layer]
    return int(2 * (image.width + 32) * (image.height + 32) * sum(blocks) // max(*blocks, 1))
