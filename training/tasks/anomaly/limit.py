"""The score that a new good photo passes at a stated rate, from the scores of held-out ones."""

import numpy as np
from numpy.typing import ArrayLike

_LEAST_TAIL = 5


def limit_for(scores: ArrayLike, rate: float) -> float:
    """A new score tops the k-th highest of n with the chance k / (n + 1). Past the highest quarter
    there are too few to count on, so the tail is taken as exponential. The formula is exact for
    that, and allows for the error in the tail's estimated scale.
    """
    falling = np.sort(np.asarray(scores, np.float64))[::-1]
    count = len(falling)
    tail = min(max(_LEAST_TAIL, count // 4), count - 1)
    ratio = (tail + 1) / ((count + 1) * rate)
    if ratio <= 1:
        return seen_limit(falling, rate)
    excess = float((falling[:tail] - falling[tail]).sum())
    return float(falling[tail] + excess * (ratio ** (1 / tail) - 1))


def seen_limit(scores: ArrayLike, rate: float) -> float:
    """The lowest that these scores can vouch for: with too few of them, their highest."""
    falling = np.sort(np.asarray(scores, np.float64))[::-1]
    return float(falling[max(int((len(falling) + 1) * rate) - 1, 0)])
