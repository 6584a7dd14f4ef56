"""Choosing a profile that fits a microcontroller."""

import logging
from collections.abc import Callable
from dataclasses import replace

from edge_nsvm.devices.microcontrollers.boards import Microcontroller
from edge_nsvm.training.microcontroller import at_area, needs, too_large
from edge_nsvm.training.tasks.classify.profiles import FAST, TINY, Profile
from edge_nsvm.training.tasks.classify.trainer import TrainedWords

LADDER = (
    replace(TINY, name="tiny, 64 px", features=replace(TINY.features, area=64 * 64)),
    TINY,
    replace(TINY, name="tiny, 128 px", features=replace(TINY.features, area=128 * 128)),
    FAST,
)
"""Each needs more RAM than the last, and no less flash."""

_log = logging.getLogger(__name__)


def fit_profile(
    board: Microcontroller,
    train: Callable[[str | Profile], TrainedWords],
    profile: str | Profile | None = None,
) -> TrainedWords:
    """The best in validation of the sizes that fit. A `profile` is the only one tried."""
    rungs: tuple[str | Profile, ...] = (profile,) if profile else LADDER
    fitting: list[TrainedWords] = []
    for rung in rungs:
        # The last size's tables at this size's area need no more than this size's own would.
        area = rung.features.area if isinstance(rung, Profile) and fitting else None
        if area and not board.holds(needs(at_area(fitting[-1].model, area))):
            break
        trained = train(rung)
        if not board.holds(needs(trained.model)):
            break
        _log.info("The size '%s' fits: %.1f%%", trained.model.profile, 100 * trained.accuracy)
        fitting.append(trained)
    if not fitting:
        raise too_large(board, trained.model, "Leave out --profile" if profile else None)
    return max(fitting, key=lambda trained: trained.accuracy)
