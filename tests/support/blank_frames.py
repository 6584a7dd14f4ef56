"""Frames that show nothing."""

import cv2
import numpy as np

from edge_nsvm.benchmarks.conditions import add_noise


def blank_frames():
    """Plain walls of several colours, evenly lit or not."""
    colours = ((0, 0, 0), (128, 128, 128), (255, 255, 255), (190, 205, 215), (160, 110, 60))
    return frames(colours, (0, 0.3))


def covered_frames():
    """A lens cap, a leaking one, and light through a finger."""
    return frames(((4, 4, 4), (18, 16, 20), (10, 20, 90), (30, 50, 200)), (0.4, 0.9))


def frames(colours, falloffs):
    random = np.random.default_rng(0)
    y, x = np.mgrid[:480, :640]
    distance = np.hypot(y - 200, x - 260)[..., None] / 470
    for colour in colours:
        for falloff in falloffs:
            for sigma in (0, 3, 8):
                frame = add_noise(np.array(colour) * (1 - falloff * distance**2), sigma, random)
                encoded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
                yield from (frame, cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
