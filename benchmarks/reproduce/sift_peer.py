"""VLFeat at the `paper` profile's settings."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks.vlfeat import KdTree, dense_sift
from edge_nsvm.features.sift.descriptors import CELL_SIDE, FROM_BGR, PART, STEP, UNIT
from edge_nsvm.features.sift.settings import PARTS, SiftSettings
from edge_nsvm.pictures.frames import Pixels

Floats = NDArray[np.float32]


def cosines(planes: Pixels, grid: Pixels, flat: bool) -> Floats:
    """Between a level's descriptors and VLFeat's, for each part that is not zero."""
    found = []
    for plane, ours in zip(planes, np.split(grid, len(planes), 2), strict=True):
        # VLFeat's first cell is centred on pixel 0, and ours on pixel 4: its second step from 1.
        frames, theirs = dense_sift(plane[1:, 1:].astype(np.float32), STEP, CELL_SIDE, flat)
        theirs = theirs.reshape(len(set(frames[:, 1])), -1, PART)[1:, 1:]
        norms = np.linalg.norm(ours, axis=2)
        dots = (ours * theirs[: len(grid), : grid.shape[1]]).sum(2)
        found.append(dots[norms > 0] / norms[norms > 0])
    return np.concatenate(found, dtype=np.float32)


class VlfeatWords:
    """The same levels, number of descriptors and words: flat-window SIFT and one kd-tree."""

    def __init__(self, settings: SiftSettings, words: Mapping[str, Pixels]) -> None:
        self._settings = settings
        self._trees = {name: KdTree(self.scaled(words[name])) for name in settings.channels}

    @staticmethod
    def scaled(descriptors: Pixels) -> Floats:
        """Ours, at VLFeat's unit length."""
        return np.divide(descriptors, UNIT, dtype=np.float32)

    def describe(self, bgr: Pixels) -> Floats:
        parts, sizes = self._settings.parts, self._settings.level_sizes(*bgr.shape[:2])
        planes = cv2.split(cv2.transform(bgr.astype(np.float32), FROM_BGR[:parts] / 256))
        return np.vstack([self._level(planes, size) for size in sizes])

    def find(self, descriptors: Floats, channel: str, comparisons: int) -> NDArray[np.uint32]:
        return self._trees[channel].nearest(descriptors[:, : PARTS[channel] * PART], comparisons)

    @staticmethod
    def _level(planes: Sequence[cv2.typing.MatLike], size: tuple[int, int]) -> Floats:
        """Without the margin, where VLFeat would put descriptors that we do not."""
        inner = slice(CELL_SIDE, -CELL_SIDE)
        scaled = [cv2.resize(plane, size[::-1], interpolation=cv2.INTER_AREA) for plane in planes]
        crops = [np.asarray(plane[inner, inner], np.float32) for plane in scaled]
        return np.hstack([dense_sift(crop, STEP, CELL_SIDE)[1] for crop in crops])
