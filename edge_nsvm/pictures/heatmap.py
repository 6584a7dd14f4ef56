"""Drawing where in a picture the evidence for its class lay."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels

# Orange and blue, in BGR: a pair that most colour-blind people can tell apart.
_FOR = (0, 110, 255)
_AGAINST = (255, 130, 20)
_OPACITY = 0.65


def overlay(bgr_pixels: Pixels, evidence: NDArray[np.float32]) -> Pixels:
    """A BGR copy of the picture, orange where `evidence` is positive and blue where negative.

    `evidence` is stretched over the whole picture, so give the part that the model's view keeps.
    """
    picture = np.ascontiguousarray(bgr_pixels)
    if picture.ndim == 2:
        picture = np.repeat(picture[..., None], 3, axis=2)
    size = picture.shape[1], picture.shape[0]
    smooth = cv2.GaussianBlur(np.nan_to_num(evidence, posinf=0, neginf=0), (3, 3), 0)
    # Scaled by a high quantile, so that one outlying cell does not wash out the rest.
    scale = float(np.quantile(np.abs(smooth), 0.98)) or float(np.abs(smooth).max()) or 1.0
    heat = cv2.resize(np.clip(smooth / scale, -1, 1).astype(np.float32), size)
    colour = np.where(heat[..., None] > 0, np.array(_FOR, np.uint8), np.array(_AGAINST, np.uint8))
    weight = np.abs(heat) * np.float32(_OPACITY)
    return np.asarray(cv2.blendLinear(picture, colour, 1 - weight, weight), np.uint8)


def draw_ring(picture: Pixels, x: float, y: float) -> None:
    """Mark an object's centre, given in shares, so that it shows on any background."""
    centre = round(x * picture.shape[1]), round(y * picture.shape[0])
    cv2.circle(picture, centre, 5, (0, 0, 0), 4, cv2.LINE_AA)
    cv2.circle(picture, centre, 5, (255, 255, 255), 2, cv2.LINE_AA)
