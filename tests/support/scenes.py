"""Scenes for a fixed camera, and what may happen to that camera."""

from functools import cache

import cv2
import numpy as np

WIDTH, HEIGHT = 640, 360


@cache
def scenery(seed=0, width=WIDTH, height=HEIGHT):
    """Boxes, discs and lines of any grey. It is shared, so copy it before painting on it."""
    random, pixels = np.random.default_rng(seed), np.full((height, width, 3), 110, np.uint8)
    for number in range(150):
        start = random.integers(0, (width, height))
        end, colour = start + random.integers(-50, 50, 2), random.integers(20, 235, 3).tolist()
        if number % 3 == 0:
            cv2.rectangle(pixels, start.tolist(), end.tolist(), colour, -1)
        elif number % 3 == 1:
            cv2.circle(pixels, start.tolist(), int(random.integers(5, 20)), colour, -1, cv2.LINE_AA)
        else:
            cv2.line(pixels, start.tolist(), end.tolist(), colour, 2, cv2.LINE_AA)
    return pixels


def motion(right=0.0, down=0.0, degrees=0.0, zoom=1.0):
    """A matrix of 3 x 3, in pixels."""
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, zoom)
    return np.vstack([turn + np.array([[0, 0, right], [0, 0, down]]), (0, 0, 1)])


def moved(pixels, matrix):
    return cv2.warpPerspective(pixels, matrix, pixels.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def filmed(pixels, sigma=2.0, seed=0, gain=1.0):
    noise = np.random.default_rng(seed).standard_normal((*pixels.shape[:2], 1), np.float32)
    return (gain * pixels.astype(np.float32) + sigma * noise).clip(0, 255).astype(np.uint8)


def covered(grey=128, sigma=2.0, seed=0, width=WIDTH, height=HEIGHT):
    return filmed(np.full((height, width, 3), grey, np.uint8), sigma, seed)
