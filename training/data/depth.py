"""The range of a data set whose photos have over 8 bits, such as a thermal camera's."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_deep_samples
from edge_nsvm.pictures.levels import SIXTEEN_BITS, common_levels

_MOST_PHOTOS = 300

_log = logging.getLogger(__name__)


def with_levels(view: View, paths: Sequence[Path]) -> View:
    """`view` with the levels that these photos need. For 8-bit photos it has none."""
    levels = common_levels(_deep_samples(paths[:: len(paths) // _MOST_PHOTOS + 1]))
    if levels not in (None, SIXTEEN_BITS):
        _log.info(
            "The photos have over 8 bits. The model takes %.6g as black and %.6g as white.", *levels
        )
    return replace(view, levels=levels)


def _deep_samples(paths: Sequence[Path]) -> Iterator[NDArray[Any]]:
    for path in paths:
        # An unreadable photo is named when training comes to it.
        with suppress(EdgeNsvmError):
            if (samples := read_deep_samples(path)) is not None:
                yield samples
