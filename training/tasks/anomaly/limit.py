"""The score that a new good photo passes at a stated rate, from the scores of held-out ones."""

import numpy as np
from numpy.typing import ArrayLike

_LEAST_TAIL = 6
_ODD_GAP = 3
"""In the scale of an exponential tail, whose highest score lies so far out one time in twenty."""


def odd_above(scores: ArrayLike) -> float:
    """A photo that scores more is unlike the others: a wide gap parts it from all below it.

    The scale is that of the tail under the gap, so the odd photos have no say in it.
    """
    rising = np.sort(np.ravel(scores))
    middle = len(rising) // 2
    for last in range(int(0.85 * len(rising)), len(rising)):
        excess = rising[middle : last + 1] - rising[middle]
        scale = (excess.sum() + excess[-1] * (len(rising) - 1 - last)) / len(excess)
        bound = float(rising[last] + _ODD_GAP * scale)
        if last + 1 < len(rising) and rising[last + 1] > bound:
            break
    return bound


def limit_for(scores: ArrayLike, rate: float) -> float:
    """A new score tops the k-th highest of n with the chance k / (n + 1). Past the highest sixth
    there are too few to count on, so the tail is taken as exponential. The formula is exact for
    that, and allows for the error in the tail's estimated scale. The highest score counts as the
    second does, so that no one photo can pull the limit up.
    """
    falling = np.sort(np.asarray(scores, np.float64))[::-1]
    count = len(falling)
    tail = min(max(_LEAST_TAIL, count // 6), count - 1)
    ratio = (tail + 1) / ((count + 1) * rate)
    if ratio <= 1:
        return float(falling[max(int((count + 1) * rate) - 1, 0)])
    excess = float((falling[:tail].clip(max=falling[1]) - falling[tail]).sum())
    return float(falling[tail] + excess * (ratio ** (1 / (tail - 1)) - 1))
