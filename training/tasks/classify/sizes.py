"""The working sizes to try where no profile is named."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import cast

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.tasks.classify.profiles import BALANCED, Profile, fast_profile

_SMALL = fast_profile("64 px", 64, (1000, 600))
LADDER = (
    (80, replace(_SMALL, features=replace(cast(FastSettings, _SMALL.features), depth=2))),
    (128, fast_profile("128 px", 128, (1000, 600, 350))),
)
"""Each serves pictures under this side, of a square of their area. Larger ones get `balanced`."""
_MEASURED_PHOTOS = 50


def candidates(paths: Sequence[Path], view: View) -> list[Profile]:
    """The size that suits the part in view, and the next one up if there is any."""
    areas = []
    for path in paths[:: len(paths) // _MEASURED_PHOTOS + 1]:
        with suppress(EdgeNsvmError):  # It is named when it is read.
            width, height = image_size(path)
            areas.append(width * height * view.crop[2] * view.crop[3])
    fitting = [profile for side, profile in LADDER if areas and median(areas) < side * side]
    return [*fitting, BALANCED][:2]
