"""A zone's picture, as the engine sees it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine import _engine
from edge_nsvm.pictures.frames import Image, Pixels, View, YuvPlanes, place_in_view

Corners: TypeAlias = Sequence[Sequence[float]]
"""Four (x, y), as shares of the frame, clockwise from the zone's top left. Or, to count in, any
polygon: its picture is the upright box around it."""

_Image = TypeVar("_Image", bound=Image)
_FRAME = (0, 0), (1, 0), (1, 1), (0, 1)


def quad_around(corners: Corners) -> tuple[tuple[float, float], ...]:
    """The four corners of what `straighten` shows."""
    return _engine.quad_around(corners)


def straighten(image: _Image, corners: Corners) -> _Image:
    """A copy at the zone's own size in pixels, up to 4,096 a side where it is not upright."""
    planes = _engine.straighten(image, corners)
    if isinstance(image, YuvPlanes):
        return cast(_Image, replace(image, y=planes[0], u=planes[1], v=planes[2]))
    return cast(_Image, planes[0])


def moved_crop(view: View, pose: _engine.ViewPose) -> Corners | None:
    """Where a view's crop lies in a frame, or None if it has left it."""
    return pose.crop(view.rotation // 90, view.flip, view.edges)


def with_crop_moved(view: View, move: Callable[[tuple[float, float]], Sequence[float]]) -> View:
    """The crop stays upright and in the frame. `move` is given the middles of its sides."""
    if not view.is_cropped:
        return view
    turn = View(rotation=view.rotation, flip=view.flip)
    back = turn if view.flip else View(rotation=-view.rotation % 360)
    middles = view.crop[:2] + np.array([(0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1)]) * view.crop[2:]
    found = (move(place_in_view(x, y, back)) for x, y in middles.tolist())
    sides = np.array([place_in_view(x, y, turn) for x, y in found]).round(3)
    start = sides[:2].diagonal().clip(0, 0.99)
    size = sides[2:].diagonal().clip(start + 0.01, 1) - start
    return replace(view, crop=tuple(np.r_[start, size].round(3).tolist()))


def unmoved(points: Corners, pose: _engine.ViewPose | None) -> list[list[float]]:
    """Where points of this frame lie on the reference."""
    back = np.linalg.inv(_homography(pose)) if pose else np.eye(3)
    found = np.insert(np.reshape(points, (-1, 2)), 2, 1, axis=1) @ back.T
    return cast(list[list[float]], (found[:, :2] / found[:, 2:]).tolist())


def steadied(pixels: Pixels, pose: _engine.ViewPose | None) -> Pixels:
    """The whole frame as the unmoved camera would have taken it, with its edges drawn out."""
    if pose is None:
        return pixels
    import cv2

    corners = np.array([pose.point(each) for each in _FRAME]) * pixels.shape[1::-1]
    sides = np.hypot(*(corners - np.roll(corners, -1, 0)).T)
    width, height = size = ((sides[:2] + sides[2:]) / 2).round().astype(int).tolist()
    before, after = np.array([np.multiply(_FRAME, size), corners], np.float32)
    matrix = cv2.getPerspectiveTransform(before - 0.5, after - 0.5)  # From pixels' centres.
    how = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
    return np.asarray(cv2.warpPerspective(pixels, matrix, (width, height), None, *how), np.uint8)


def _homography(pose: _engine.ViewPose) -> NDArray[np.float64]:
    """A camera that pans adds a keystone, so it takes four points to give a pose."""
    import cv2

    before, after = np.array([_FRAME, [pose.point(each) for each in _FRAME]], np.float32)
    return np.asarray(cv2.getPerspectiveTransform(before, after), np.float64)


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
    return part.map(padded) if isinstance(part, YuvPlanes) else padded(part)
