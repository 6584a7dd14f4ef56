"""A decoded frame's own planes, with no copy. Import this late, as it needs PyAV."""

import re

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange

from edge_nsvm.pictures.frames import Pixels, YuvPlanes

_IS_BT709 = {1: True, 2: False, 5: False, 6: False}
"""By the matrix's number in H.273. FFmpeg takes 2, which is unspecified, for BT.601."""
_EIGHT_BITS = re.compile(r"yuvj?4\d\dp|nv12")


def planes_of(frame: av.VideoFrame) -> YuvPlanes | None:
    """None for a frame that the engine cannot read as it is."""
    name, bt709 = frame.format.name, _IS_BT709.get(frame.colorspace)
    if bt709 is None or not _EIGHT_BITS.fullmatch(name):
        return None
    planes = frame.planes
    if planes[0].line_size < 0:
        return None
    if name == "nv12":
        u, v = _view(planes[1], 2), _view(planes[1], 2, 1)
    else:
        u, v = _view(planes[1]), _view(planes[2])
    limited = frame.color_range != ColorRange.JPEG and "j" not in name
    return YuvPlanes(_view(planes[0]), u, v, limited, bt709)


def _view(plane: VideoPlane, step: int = 1, first: int = 0) -> Pixels:
    """Read-only, as later frames are predicted from it."""
    shape, strides = (plane.height, plane.width), (plane.line_size, step)
    return np.ndarray(shape, np.uint8, memoryview(plane).toreadonly(), first, strides)
