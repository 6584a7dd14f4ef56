"""Labels at the start of the photos' own names."""

import re
from collections.abc import Sequence
from pathlib import Path

from edge_nsvm.pictures.folders import composed
from edge_nsvm.training.data.part_names import part_of

_NAMED = re.compile(r"(.+)-!-\d+|([^\W\d][^.\d]*)\.(?!rf\.).+")
"""The stems `glass-!-3` of a Teachable Machine project, and `cat.3` of Kaggle and Edge Impulse."""
_NUMBERED = re.compile(r"([^\W\d_]{2}\D*?)[ _-]*\(?\d+\)?")
"""The stems `glass_3`, `glass3`, and `glass (3)` as Windows renames many files at once."""
_CAMERA = re.compile(
    r"_?(mv)?im(g|age)|dsc|pxl|dji|gopr|pic(t|ture)?\b|photo|frame|capture|snap|screen", re.I
)


def labels_in_names(photos: Sequence[Path], numbered: bool) -> dict[Path, str]:
    """Empty unless every photo's name starts with a class, of two or more.

    `numbered` allows `jar_1`, as the photos within one class may well be named too.
    """
    labels = {}
    for photo in photos:
        stem = composed(photo.stem)
        counted = _NUMBERED.fullmatch(stem) if numbered else None
        if match := _NAMED.fullmatch(stem):
            labels[photo] = match[1] or match[2]
        elif counted and not (_CAMERA.match(counted[1]) or part_of(counted[1])):
            labels[photo] = counted[1]
        else:
            return {}
    return labels if 1 < len(set(labels.values())) <= len(labels) / 2 else {}
