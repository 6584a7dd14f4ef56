"""What both stand-ins share: Camera Module 2's modes, and a scene that they crop and pad."""

import os

FIELD = (3280, 2464)
# Size, bit depth, and the part of the sensor read out.
MODES = [
    (size, depth, crop)
    for depth in (10, 8)
    for size, crop in [
        ((640, 480), (1000, 752, 1280, 960)),
        ((1640, 1232), (0, 0, *FIELD)),
        ((1920, 1080), (680, 692, 1920, 1080)),
        ((3280, 2464), (0, 0, *FIELD)),
    ]
]
DARK_FRAMES = 15
RED, BLUE = (76, 85, 255), (29, 255, 107)


def good_frames():
    """How many frames come before the sensor hangs."""
    return int(os.environ.get("STAND_IN_FRAMES", 10**9))


def stride(width):
    """A Pi 5's, which pads the most."""
    return max(256, -(-width // 128) * 128)


def frame(number, size, mode_size, full_range=True, well_set=True):
    """YUV420 of a red scene whose left quarter is blue. A cropping mode sees only red.

    It is dusk and the scene is near, so it is lost without 10 bits, a long exposure and focus.
    """
    width, height = size
    left, _, seen, _ = next(crop for known, _, crop in MODES if known == tuple(mode_size))
    blue_width = max(0, round((FIELD[0] / 4 - left) / seen * width))
    planes = []
    for plane, shrink in enumerate((1, 2, 2)):
        blue, red = (colour[plane] for colour in (BLUE, RED))
        if number < DARK_FRAMES or not well_set:
            blue = red = 128 if plane else 0
        elif not full_range:
            blue, red = (16 + value * (224 if plane else 219) // 255 for value in (blue, red))
        row = bytes([blue]) * (blue_width // shrink)
        row = row.ljust(width // shrink, bytes([red])).ljust(stride(width) // shrink, b"\x77")
        planes.append(row * (height // shrink))
    return b"".join(planes)
