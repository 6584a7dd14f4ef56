"""From HDR video to ordinary colours, as in ITU-R BT.2100 and BT.2408.

FFmpeg can do this too, but first computes a table for seconds, or for a minute on a small board.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels

_WHITE_NITS = 203
_KNEE = 0.75
"""Light above this share of white is compressed, so that highlights keep some detail."""
_BRIGHTEST = 4
_STEPS = 1 << 16
_STRIP_PIXELS = 1 << 14
_BT2020_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]], np.float32
)
"""In the order blue, green, red."""


def tone_map(signal: NDArray[np.uint16], *, hlg: bool, wide_gamut: bool) -> Pixels:
    """`signal` is 16-bit BGR, in HLG or else in PQ."""
    pixels = np.empty(signal.shape, np.uint8)
    rows = _STRIP_PIXELS // signal.shape[1] + 1
    for top in range(0, len(signal), rows):
        light = _light(hlg).take(signal[top : top + rows] >> 4)
        if wide_gamut:
            light = light @ _BT2020_TO_BT709.T
        _shown().take(light.astype(np.intp), mode="clip", out=pixels[top : top + rows])
    return pixels


@cache
def _light(hlg: bool) -> NDArray[np.float32]:
    """For each 12-bit signal, the light on a display, as an index into `_shown`."""
    signal = np.linspace(0, 1, 1 << 12)
    if hlg:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        # The display's gamma goes on each channel, which is near enough to going on luminance.
        nits = 1000 * np.where(signal < 0.5, signal**2 / 3, upper) ** 1.2
    else:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    return np.asarray(nits / _WHITE_NITS / _BRIGHTEST * _STEPS, np.float32)


@cache
def _shown() -> Pixels:
    light = np.linspace(0, _BRIGHTEST, _STEPS)
    rolled = np.minimum(light, _KNEE) + (1 - _KNEE) * np.tanh(
        np.maximum(light - _KNEE, 0) / (1 - _KNEE)
    )
    return np.asarray(np.round(255 * rolled ** (1 / 2.4)), np.uint8)
