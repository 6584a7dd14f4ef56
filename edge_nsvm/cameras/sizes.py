"""Frame sizes that are as small as a model allows and all show the same field of view."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from edge_nsvm.pictures.frames import View

LeastArea: TypeAlias = Callable[[], float]
"""The pixels that the next frame must keep, which may be infinite. A source that is given one hands
over frames as they are decoded, mostly `YuvPlanes`, and decodes JPEGs no larger than that needs."""

DEFAULT_AREA = 640 * 480
WHOLE_FIELD = 0.99
"""Of a sensor's area. Binned modes may leave out a few rows."""
# A frame near the working size is blurred by resampling in a way that larger photos were not.
_AREA_MARGIN = 1.5
_LARGEST_AREA = 1280 * 960
# rpicam-vid does not say how it pads rows. No Pi pads a multiple of 128, from 256 up.
_WIDTH_STEP = 128
_LEAST_STEPS = 2


def needed_area(working_area: float, view: View) -> float:
    """The pixels that a whole frame needs for its cropped part to cover a model's working area."""
    _, _, width, height = view.crop
    return _AREA_MARGIN * working_area / (width * height)


def adequate_area(working_area: int, view: View) -> int:
    """As much of that as a camera is asked for."""
    return min(math.ceil(needed_area(working_area, view)), _LARGEST_AREA)


def halvings(pixels: int, least_area: float) -> int:
    """How often a JPEG's decoder may halve its sides."""
    return sum(pixels >= least_area * 4**times for times in (1, 2, 3))


@dataclass(frozen=True)
class SensorMode:
    width: int
    height: int
    bit_depth: int
    field_width: int
    """With `field_height`, the part of the sensor that is read out."""
    field_height: int

    def frame_size(self, area: int) -> tuple[int, int]:
        """The smallest size of this shape with `area` pixels. Another shape would be cropped."""
        aspect = self.field_width / self.field_height
        steps = min(math.ceil(math.sqrt(area * aspect) / _WIDTH_STEP), self.width // _WIDTH_STEP)
        width = max(steps, _LEAST_STEPS) * _WIDTH_STEP
        return width, 2 * round(width / aspect / 2)


def full_field_mode(modes: Sequence[SensorMode]) -> SensorMode:
    """The smallest mode that sees the whole sensor.

    Asked only for a small frame, libcamera picks a small mode, and those crop: the 640×480 mode
    of Camera Module 2 sees a seventh of the picture.
    """
    widest = max(mode.field_width * mode.field_height for mode in modes)
    whole = [mode for mode in modes if mode.field_width * mode.field_height >= WHOLE_FIELD * widest]
    # With 8 bits, shadows come out in steps. More than 10 only take memory.
    return min(whole, key=lambda mode: (mode.width, mode.bit_depth < 10, mode.bit_depth))
