"""What the taught photos were like, so that a frame unlike them can be called unknown.

A histogram is pooled into a summary of under a thousand slots, and square-rooted. Its strongest
axes of variation among the photos are shrunk, since a change along them is no surprise. Novelty is
the squared distance to the nearest prototype, over that prototype's reach: a photo in a sparse
neighbourhood vouches for more than one in a dense one. It grows about exponentially along one more
axis, towards outliers. It shrinks where a class clearly claims the frame, or a look is near.

A familiar frame is unknown too if its best two classes nearly tie, which is where mistakes lie.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine import _engine
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.models.schema import by_stored_keys

AXES = 48
"""At most."""
DEFAULT_UNKNOWN = _engine.DEFAULT_UNKNOWN
SHARES = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True, eq=False)
class Known:
    slots: NDArray[np.uint16]
    """Each bin's slot in the summary. One past the last slot means none."""
    gains: NDArray[np.float32]
    centre: NDArray[np.float32]
    axes: NDArray[np.float32]
    shrink: NDArray[np.float32]
    points: NDArray[np.float32]
    """[axis][prototype]: the prototypes, along the shrunk axes."""
    residuals: NDArray[np.float32]
    """Their squared lengths off the axes."""
    reaches: NDArray[np.float32]
    limits: NDArray[np.float32]
    """The most novelty that passes, where each of `SHARES` of the pictures may be unknown."""
    least_detail: int
    """A frame with less is blank. Training lowers it where a class is nearly blank itself."""
    outlier_axis: NDArray[np.float32] | None = None
    """The direction in the summary from the photos towards pictures of anything else."""
    score_weight: float = 0.0
    """How much a frame's best score counts towards its being known: novelty is multiplied by
    exp(−score_weight × that score), which is first held to ±2."""
    leads: NDArray[np.float32] | None = None
    """For each of `SHARES`, the least by which the best score must lead the second."""

    def __post_init__(self) -> None:
        slots, axes, prototypes = self.centre.size, self.shrink.size, self.reaches.size
        require_range("the number of axes", axes, 1, AXES)
        require_range("the number of slots", slots, 1, 65535)
        require_range("the number of prototypes", prototypes, 1, 65535)
        require_array("slots", self.slots, np.uint16, (self.slots.size,))
        for name, shape in {
            "gains": (slots,),
            "centre": (slots,),
            "axes": (slots, axes),
            "shrink": (axes,),
            "points": (axes, prototypes),
            "residuals": (prototypes,),
            "reaches": (prototypes,),
            "limits": (len(SHARES),),
        }.items():
            require_array(name, getattr(self, name), np.float32, shape)
        require_range("least_detail", self.least_detail, -(2**30), 2**30)
        require_range("score_weight", self.score_weight, 0, 10)
        if self.leads is not None:
            require_array("leads", self.leads, np.float32, (len(SHARES),))
        if self.outlier_axis is not None:
            require_array("outlier_axis", self.outlier_axis, np.float32, (slots,))

    def log_doubt(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """What the scores, by class on the last axis, add to the logarithm of novelty."""
        return np.asarray(-self.score_weight * scores.max(-1).clip(-2, 2))

    def rejects(
        self, novelties: ArrayLike, scores: NDArray[np.float64], share: float
    ) -> NDArray[np.bool_]:
        """For a positive `share`. The tables are linear in its logarithm."""
        limit, lead = (
            0 if table is None else np.interp(np.log(share), np.log(SHARES), table)
            for table in (self.limits, self.leads)
        )
        return np.asarray(np.greater(novelties, limit) | (leads_of(scores) < lead))

    def tables(self) -> Tables:
        scalars = {"least_detail": int(self.least_detail), "score_weight": float(self.score_weight)}
        return named("known", **by_stored_keys(vars(self) | scalars))


def leads_of(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """How far the best score is above the second, along the last axis."""
    return np.diff(np.sort(scores)[..., -2:])[..., 0]
