"""Setting odd good photos aside before anything is fitted, so that they cost no other fault."""

from collections.abc import Sequence

import numpy as np

from edge_nsvm.training.tasks.anomaly.limit import odd_above
from edge_nsvm.training.tasks.anomaly.measures import QUARTERS, Usual
from edge_nsvm.training.tasks.anomaly.samples import Photo
from edge_nsvm.training.tasks.anomaly.weighing import Weights

_WIDE = 0.25
"""A photo that is unusual over this share of its places has no blemish: it is another variety."""


def screen(good: Sequence[Photo]) -> tuple[list[Photo], bool]:
    """The odd photos, and whether a few of another variety stay among the rest.

    Each half of the photos is judged by the other, without a network.
    """
    halves = [Usual.of(good[1 - n :: 2], 1, [QUARTERS]) for n in (0, 1)]
    maps = [halves[n % 2].maps(each) for n, photo in enumerate(good) for each in photo.values]
    scores = list(map(Weights.of(maps).scores, maps))
    highest = np.array([each.max() for each in scores]).reshape(-1, 2).max(1)
    odd = np.flatnonzero(highest > odd_above(highest)).tolist()
    wide = [n for n in odd if np.mean(scores[2 * n] > np.quantile(highest, 0.75)) > _WIDE]
    variety = wide if len(wide) > 1 else []
    return [good[n] for n in odd if n not in variety], bool(variety)
