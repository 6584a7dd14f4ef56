"""A zone's picture, as the engine sees it."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar, cast

from edge_nsvm.engine import _engine
from edge_nsvm.pictures.frames import Image, YuvPlanes

Corners: TypeAlias = Sequence[Sequence[float]]
"""Four (x, y), as shares of the frame, clockwise from the zone's top left."""

_Image = TypeVar("_Image", bound=Image)


def straighten(image: _Image, corners: Corners) -> _Image:
    """A copy at the zone's own size in pixels, up to 4,096 a side where it is not upright."""
    planes = _engine.straighten(image, corners)
    return cast(_Image, YuvPlanes(*planes) if isinstance(image, YuvPlanes) else planes[0])
