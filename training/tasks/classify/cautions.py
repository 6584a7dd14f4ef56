"""What `train` warns of, where it would otherwise end like a success."""

import math
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.file import load_model
from edge_nsvm.pictures.frames import View

_STANDARD_ERRORS = 2.33
"""Guessing does better than this once in a hundred times."""


def dropped_view(output: Path, view: View) -> str | None:
    """If the model in `output` has a rotation, mirroring or crop that `view` lacks."""
    try:
        old = load_model(output).view
    except EdgeNsvmError:
        return None
    flags = [
        flag
        for flag, was, now, default in (
            (f"--rotate {old.rotation}", old.rotation, view.rotation, 0),
            ("--flip", old.flip, view.flip, False),
            (f"--crop {','.join(f'{n:g}' for n in old.crop)}", old.crop, view.crop, View().crop),
        )
        if was != default and now == default
    ]
    if not flags:
        return None
    return (
        f"{output} was trained with {' '.join(flags)}, and the model that replaces it is not. "
        "To keep that view, train again with those options."
    )


def chance_level(accuracy: float, photo_counts: tuple[int, ...], held_out: int) -> str | None:
    """If guessing could well have reached this mean class accuracy on `held_out` of the photos."""
    chance, share = 1 / len(photo_counts), held_out / sum(photo_counts)
    variance = chance**3 * (1 - chance) * sum(1 / (count * share) for count in photo_counts)
    # With a handful of photos no result is proof, but a good one is no cause for alarm.
    if accuracy >= chance + min(_STANDARD_ERRORS * math.sqrt(variance), (1 - chance) * 0.6):
        return None
    return (
        f"a validation accuracy of {accuracy:.0%} may be no better than chance ({chance:.0%}). "
        "The likely causes: the folders are not the classes that you mean, or the labels are mixed "
        "up; what differs is small in the picture (use --crop) or outside the crop; the photos are "
        "blank or too dark; there are too few of them."
    )
