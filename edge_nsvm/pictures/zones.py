"""A zone's picture, as the engine sees it."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar, cast

import numpy as np

from edge_nsvm.engine import _engine
from edge_nsvm.pictures.frames import Image, Pixels, View, YuvPlanes

Corners: TypeAlias = Sequence[Sequence[float]]
"""Four (x, y), as shares of the frame, clockwise from the zone's top left. Or, to count in, any
polygon: its picture is the upright box around it."""

_Image = TypeVar("_Image", bound=Image)
_AXES = (0, 0), (1, 0), (0, 1)


def quad_around(corners: Corners) -> tuple[tuple[float, float], ...]:
    """The four corners of what `straighten` shows."""
    return _engine.quad_around(corners)


def straighten(image: _Image, corners: Corners) -> _Image:
    """A copy at the zone's own size in pixels, up to 4,096 a side where it is not upright."""
    planes = _engine.straighten(image, corners)
    return cast(_Image, YuvPlanes(*planes) if isinstance(image, YuvPlanes) else planes[0])


def moved_crop(view: View, pose: _engine.ViewPose) -> Corners | None:
    """Where a view's crop lies in a frame, or None if it has left it."""
    return pose.crop(view.rotation // 90, view.flip, view.edges)


def unmoved(points: Corners, pose: _engine.ViewPose | None) -> list[list[float]]:
    """Where points of this frame lie on the reference. A pose is affine, so three give it."""
    origin, *axes = np.array([pose.point(each) if pose else each for each in _AXES])
    found = (np.reshape(points, (-1, 2)) - origin) @ np.linalg.inv(axes - origin)
    return cast(list[list[float]], found.tolist())


def steadied(pixels: Pixels, pose: _engine.ViewPose | None) -> Pixels:
    """The whole frame as the unmoved camera would have taken it, with its edges drawn out."""
    if pose is None:
        return pixels
    import cv2

    origin, *axes = np.array([pose.point(each) for each in _AXES]) * pixels.shape[1::-1]
    width, height = size = np.hypot(*(axes - origin).T).round().astype(int).tolist()
    steps = (axes - origin).T / size
    matrix = np.column_stack([steps, origin + steps.sum(1) / 2 - 0.5])  # From pixels' centres.
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    warped = cv2.warpAffine(pixels, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.uint8)


def before_view(
    image: Image, view: View, corners: Corners | None, pose: _engine.ViewPose | None
) -> Image:
    """The picture to apply `view` to, for stages outside the engine. It does as the engine does."""
    if corners is not None:
        return straighten(image, (pose and pose.corners(corners)) or corners)
    if not (pose and view.is_cropped and (crop := moved_crop(view, pose))):
        return image
    (left, top), _, (right, bottom), _ = moved_crop(view, _engine.ViewPose()) or crop

    def padded(plane: Pixels) -> Pixels:
        down, across = len(plane) / (bottom - top), plane.shape[1] / (right - left)
        margins = [(top * down, (1 - bottom) * down), (left * across, (1 - right) * across), (0, 0)]
        return np.pad(plane, np.rint(margins[: plane.ndim]).astype(int), "edge")

    part = straighten(image, crop)
    if isinstance(part, YuvPlanes):
        return YuvPlanes(*map(padded, (part.y, part.u, part.v)))
    return padded(part)
