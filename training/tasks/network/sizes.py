"""The working size of a head with a network: as asked, or as a microcontroller allows."""

import logging
from collections.abc import Callable
from math import isqrt

import click

from edge_nsvm.common.errors import OptionError
from edge_nsvm.devices.microcontrollers.boards import MICROCONTROLLERS, Microcontroller
from edge_nsvm.training.microcontroller import at_area, needs, too_large
from edge_nsvm.training.tasks import Trained
from edge_nsvm.training.tasks.network.model import MAX_SIDE, MIN_SIDE

SIZE_FLAG = click.Option(
    ["--size"],
    type=click.IntRange(MIN_SIDE, MAX_SIDE),
    metavar="PIXELS",
    help="To locate or find defects: work at the area of a square with this side.",
)
_SIDE_STEP = 8
_NOTABLE_LOSS = 0.1

_log = logging.getLogger(__name__)


def train_for(
    device: str | None, train: Callable[[int | None], Trained], side: int | None
) -> Trained:
    if device and device not in MICROCONTROLLERS:
        raise OptionError(f"--device {device} is for --task classify")
    return fit_side(MICROCONTROLLERS[device], train, side) if device else train(side)


def fit_side(
    board: Microcontroller, train: Callable[[int | None], Trained], side: int | None = None
) -> Trained:
    """At the size that suits the photos, or else the largest that fits. A `side` is kept."""
    trained = best = train(side)
    while not board.holds(needs(model := trained.model)):
        if side:
            raise too_large(board, model, "Leave out --size")
        smaller = range((isqrt(model.features.area) - 1) // _SIDE_STEP * _SIDE_STEP, 0, -_SIDE_STEP)
        sides = [each for each in smaller if each >= MIN_SIDE]
        fitting = [each for each in sides if board.holds(needs(at_area(model, each**2)))]
        if not fitting:
            raise too_large(board, at_area(model, MIN_SIDE**2), None)
        _log.info("The size '%s' does not fit, so %d px is next.", model.profile, fitting[0])
        trained = train(fitting[0])
    if trained.accuracy < best.accuracy - _NOTABLE_LOSS:
        _log.warning(
            "Warning: fitting the %s lowers validation from %.2f to %.2f. Use --crop to look at "
            "less of the picture, or a larger board.",
            *(board.title, best.accuracy, trained.accuracy),
        )
    return trained
