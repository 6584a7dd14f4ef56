"""The objects that the engine must find in a network's outputs, in plain NumPy."""

import cv2
import numpy as np

from edge_nsvm.models.heads.locate import FAINTEST, LEEWAY, chance

CHANCES = np.array([round(255 * chance(output)) * (output >= FAINTEST) for output in range(128)])


def objects(values, head):
    """Each one's class, confidence as an output, and x and y in pixels of the level."""
    values = values[..., : len(head.peaks)].astype(np.int64)
    for label, unit in enumerate(head.units if head.units.size else [0] * len(head.peaks)):
        rivals = abs(head.peaks[:, 1:] - head.peaks[label, 1:]).sum(1) <= 1
        # Of equal outputs, the earlier class and then the earlier position wins.
        planes = values.transpose(2, 0, 1)
        keys = planes * float(planes.size) + np.arange(planes.size)[::-1].reshape(planes.shape)
        own, row = planes[label], head.peaks[label].tolist()
        if unit:
            found = _pursued(CHANCES[own] * (keys[label] == keys[rivals].max(0)), int(unit), *row)
        else:
            nearby = np.max([_highest(key, 1, 1) for key in keys[rivals]], 0)
            highest = np.maximum(_highest(keys[label], *row[1:]), nearby)
            found = own * ((keys[label] == highest) & (own >= row[0]))
        for y, x in np.argwhere(found).tolist():
            yield label, int(found[y, x]), _centre(own[y], x), _centre(own[:, x], y)


def _pursued(masses, unit, threshold, across, down):
    wide, tall = (
        (256 - 256 * np.arange(-radius, radius + 1) ** 2 // (radius + 1) ** 2) ** 2 >> 8
        for radius in (across, down)
    )
    bell = np.outer(unit * tall // tall.sum(), wide) // wide.sum()
    found, owed = np.zeros_like(masses), (masses.sum() + unit // 2) // unit
    padded = np.pad(masses, ((down, down), (across, across)))
    left = padded[down:-down, across:-across]
    while left.max() >= CHANCES[FAINTEST]:
        strength = np.searchsorted(CHANCES, left.max())
        if strength < threshold + (-LEEWAY if owed > 0 else LEEWAY):
            break
        y, x = np.unravel_index(left.argmax(), left.shape)
        found[y, x], left[y, x], owed = strength, 0, owed - 1
        padded[y : y + len(tall), x : x + len(wide)] -= bell
    return found


def _highest(keys, across, down):
    return cv2.dilate(keys, np.ones((2 * down + 1, 2 * across + 1), np.uint8))


def _centre(line, at):
    """The top of the parabola through a position and its neighbours, to a sixteenth of a pixel."""
    offset = 0
    if 0 < at < len(line) - 1:
        before, value, after = line[at - 1 : at + 2].tolist()
        if (bend := 2 * value - before - after) > 0:
            offset = min(max(int(64 * (after - before) / bend), -64), 64)
    return 8 * at + 7 + offset / 16
