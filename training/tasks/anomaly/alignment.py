"""Whether the photos show one part that lies differently each time, and how to frame it."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.anomaly import Alignment
from edge_nsvm.training.tasks.anomaly.scoring import AXIS, SAMPLES, Integers, find_part

_LEAST_CONTRAST = 6
_LEAST_OVERLAP = 0.6
_LEAST_GAIN = 0.15
"""In the overlap of the part's outlines. Under that, the part stays put and is left alone."""


def find_alignment(contrasts: Sequence[Integers], longer: float) -> Alignment | None:
    """From each photo's `contrasts`. `longer` is the picture's longer side, in their samples."""
    stack = np.array(contrasts, np.uint8)
    threshold = int(cv2.threshold(stack.reshape(1, -1), 0, 1, cv2.THRESH_OTSU)[0])
    parts = (stack > threshold).astype(np.uint8)
    # The background must be plain, and lie all around the part.
    at_border = max(parts[:, [0, -1]].mean(), parts[..., [0, -1]].mean())
    if threshold < _LEAST_CONTRAST or at_border > 0.05:
        return None
    best, overlap = None, max(_overlap(parts), _LEAST_OVERLAP - _LEAST_GAIN)
    for turns in (0, 1):
        poses = [find_part(each, threshold, turns) for each in contrasts]
        centred = np.array([_centred(*each) for each in zip(parts, poses, strict=True)])
        if (own := _overlap(centred)) > overlap + _LEAST_GAIN:
            x, y, width, height = cv2.boundingRect((centred.mean(0) > 0.15).astype(np.uint8))
            edge = 2 + max(width, height) // 16
            box = np.array([x, y, width, height]) + np.repeat([-SAMPLES - edge, 2 * edge], 2)
            shares = np.rint(box * 4096 / longer).clip(-4096, 8192).astype(int).tolist()
            best, overlap = Alignment(threshold, turns, *shares), own
    return best


def _centred(part: NDArray[np.uint8], pose: tuple[int, int, int, int]) -> NDArray[np.uint8]:
    x, y, across, down = pose
    turn = np.array([[across, down], [-down, across]]) / AXIS
    move = np.column_stack([turn, SAMPLES - turn @ (x, y) / 16])
    return np.asarray(cv2.warpAffine(part, move, (2 * SAMPLES, 2 * SAMPLES)), np.uint8)


def _overlap(parts: NDArray[np.uint8]) -> float:
    """The share of a part that another photo's part covers too."""
    mean = parts.mean(0)
    return float((mean**2).sum() / max(mean.sum(), 1))
