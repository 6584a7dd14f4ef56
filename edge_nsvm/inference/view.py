"""Whether a fixed camera still shows its scene, and where in the frame that now lies."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine import _engine
from edge_nsvm.engine._engine import LEAST_SIDE, REFERENCE_BYTES, ViewPose, detail
from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes

Reference: TypeAlias = NDArray[np.uint8]
"""The engine's `nsvm_reference`: which way a scene's edges run, with no brightness or colour."""

_SCENE_DETAIL = 10
"""The percentage of a frame that must have detail, for there to be something to recognise."""
_CLEAR_MATCH = 100
"""Over three times what keeps a view, which leaves room for frames in worse light."""
_KEPT_SIDE = 640
_SEEDS = 3


class ViewState(StrEnum):
    OK = auto()
    MOVED = auto()
    """Followed, so verdicts go on."""
    LOST = auto()
    """Covered, or turned away."""
    FROZEN = auto()

    @property
    def shows_scene(self) -> bool:
        return self in (ViewState.OK, ViewState.MOVED)


_STATES = tuple(ViewState)


class Follower:
    """One camera, from frame to frame. With no `reference`, it finds only blank and frozen frames.

    `recent` is how the scene has looked lately, by which it is known when that is no longer like
    the reference. `changed` says so of the last frame.
    """

    def __init__(self, reference: Reference | None, recent: Reference | None = None) -> None:
        self.reference = reference
        self.recent = np.zeros(REFERENCE_BYTES, np.uint8) if recent is None else recent.copy()
        self.state, self.blank, self.match, self.changed = ViewState.OK, False, 0, False
        self._engine = _engine.Follower()

    @property
    def pose(self) -> ViewPose | None:
        """The last that was found, or None if it moves nothing. One object until it changes."""
        return self._engine.pose

    def see(self, image: Image, clock_s: float | None = None, fresh: bool = True) -> ViewState:
        """With no `clock_s` it is a photo, and owes nothing to those before it.

        A compressed stream's frame is `fresh` if a key frame has come since the last.
        """
        clock_ms = None if clock_s is None else int(1e3 * clock_s)
        state, self.blank, self.match, self.changed = self._engine.see(
            image, self.reference, self.recent, clock_ms, fresh
        )
        self.state = _STATES[state]
        return self.state

    def learn(self, image: Image, count: int) -> None:
        """Average the frame just seen into the reference, as its `count`th."""
        assert self.reference is not None
        self._engine.learn(image, self.reference, self.pose, count)


def reference_of(image: Image, pose: ViewPose | None = None) -> Reference | None:
    """Of one frame, in which zones lie at `pose`. None if it shows too little to be recognised."""
    if not (is_frame(image) and detail(image, _SCENE_DETAIL)[0] >= _SCENE_DETAIL):
        return None
    reference = np.zeros(REFERENCE_BYTES, np.uint8)
    _engine.Follower().learn(image, reference, pose, 1)
    return reference


def shared_reference(images: Iterable[Image], share: float = 1.0) -> Reference | None:
    """The background that this `share` of a few dozen photos have, at its most usual pose.

    It is their mean, so whoever is not in most of them fades out of it.
    """
    photos = [_reduced(image) for image in images]
    for seed in photos[:: max(len(photos) // _SEEDS, 1)][:_SEEDS]:
        # A mean is known more surely than one photo, so a loose first round feeds a strict second.
        found = _showing(reference_of(seed), photos, _CLEAR_MATCH // 2, share)
        if not found:
            continue
        centres = np.array([pose.point((0.5, 0.5)) if pose else (0.5, 0.5) for _, pose in found])
        usual = found[np.abs(centres - centres[:, None]).sum((1, 2)).argmin()][0]
        if (reference := reference_of(usual)) is None:
            continue
        clear = _showing(reference, photos, _CLEAR_MATCH // 2)
        others = [(photo, pose) for photo, pose in clear if photo is not usual]
        for count, (photo, pose) in enumerate(others, 2):
            _engine.Follower().learn(photo, reference, pose, count)
        if _showing(reference, photos, _CLEAR_MATCH, share):
            return reference
    return None


def is_frame(image: Image) -> bool:
    """Whether it is large enough to be a camera's frame, and not a part cut from one."""
    return bool(min(_first_plane(image).shape[:2]) >= LEAST_SIDE)


def _showing(
    reference: Reference | None, photos: list[Pixels], least_match: int, share: float = 0
) -> list[tuple[Pixels, ViewPose | None]]:
    """None at all, once it is plain that fewer than this `share` of them do."""
    follower, found = Follower(reference), []
    for seen, photo in enumerate(photos if reference is not None else (), 1):
        if follower.see(photo).shows_scene and follower.match >= least_match:
            found.append((photo, follower.pose))
        elif len(found) + len(photos) - seen < share * len(photos):
            return []
    return found


def _first_plane(image: Image) -> Pixels:
    return image.y if isinstance(image, YuvPlanes) else image


def _reduced(image: Image) -> Pixels:
    """A copy that is small enough to keep dozens of, and has all that a reference is made from."""
    from PIL.Image import fromarray

    plane = _first_plane(image)
    factor = max(min(max(plane.shape[:2]) // _KEPT_SIDE, min(plane.shape[:2]) // LEAST_SIDE), 1)
    return np.array(fromarray(plane).reduce(factor))
