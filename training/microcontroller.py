"""Choosing a working size that fits a microcontroller's flash and RAM."""

import logging
import shlex
from collections.abc import Callable
from dataclasses import replace
from math import isqrt
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.engine_model import engine_bytes
from edge_nsvm.devices.microcontrollers.boards import Microcontroller
from edge_nsvm.devices.microcontrollers.footprint import (
    Footprint,
    FrameLayout,
    footprint,
    kib,
    usual_size,
)
from edge_nsvm.models.model import Model
from edge_nsvm.training.tasks.classify.profiles import FAST, TINY, Profile
from edge_nsvm.training.tasks.classify.trainer import Trained
from edge_nsvm.training.tasks.network.model import MIN_SIDE, TrainedHead

LADDER = (
    replace(TINY, name="tiny, 64 px", features=replace(TINY.features, area=64 * 64)),
    TINY,
    replace(TINY, name="tiny, 128 px", features=replace(TINY.features, area=128 * 128)),
    FAST,
)
"""Each needs more RAM than the last, and no less flash."""
_SIDE_STEP = 8

_log = logging.getLogger(__name__)


def fit_profile(
    board: Microcontroller, train: Callable[[str | Profile], Trained], profile: str | None = None
) -> Trained:
    """The best in validation of the sizes that fit. A `profile` is the only one tried."""
    rungs: tuple[str | Profile, ...] = (profile,) if profile else LADDER
    fitting: list[Trained] = []
    for rung in rungs:
        # The last size's tables at this size's area need no more than this size's own would.
        area = rung.features.area if isinstance(rung, Profile) and fitting else None
        if area and not board.holds(_needs(_at_area(fitting[-1].model, area))):
            break
        trained = train(rung)
        if not board.holds(_needs(trained.model)):
            break
        _log.info("The size '%s' fits: %.1f%%", trained.model.profile, 100 * trained.accuracy)
        fitting.append(trained)
    if not fitting:
        raise _too_large(board, trained.model, "Leave out --profile" if profile else None)
    return max(fitting, key=lambda trained: trained.accuracy)


def fit_head(
    board: Microcontroller, train: Callable[[int | None], TrainedHead], side: int | None = None
) -> TrainedHead:
    """At the size that suits the photos, or else the largest that fits. A `side` is kept."""
    trained = train(side)
    while not board.holds(_needs(model := trained.model)):
        if side:
            raise _too_large(board, model, "Leave out --size")
        smaller = range((isqrt(model.features.area) - 1) // _SIDE_STEP * _SIDE_STEP, 0, -_SIDE_STEP)
        sides = [each for each in smaller if each >= MIN_SIDE]
        fitting = [each for each in sides if board.holds(_needs(_at_area(model, each**2)))]
        if not fitting:
            raise _too_large(board, _at_area(model, MIN_SIDE**2), None)
        _log.info("The size '%s' does not fit, so %d px is next.", model.profile, fitting[0])
        trained = train(fitting[0])
    return trained


def describe_fit(board: Microcontroller, model: Model, path: Path) -> str:
    command = f"edge-nsvm export c -m {shlex.quote(str(path))}"
    return f"It fits the {board.title}: it {_against(board, model)}. Next: {command}"


def _needs(model: Model) -> Footprint:
    return footprint([(engine_bytes(model), None)], FrameLayout(*usual_size(model)))


def _at_area(model: Model, area: int) -> Model:
    """Its answers mean nothing, but it takes the memory of that size."""
    return replace(model, features=replace(model.features, area=area))


def _against(board: Microcontroller, model: Model) -> str:
    needs = _needs(model)
    return (
        f"needs {kib(needs.flash_bytes)} of flash and {kib(board.ram_needed_bytes(needs))} of RAM "
        f"with a {needs.frame} frame{' in PSRAM' if board.has_psram else ''}, and a model may take "
        f"{kib(board.flash_room_bytes)} and {kib(board.ram_room_bytes)} there"
    )


def _too_large(board: Microcontroller, model: Model, remedy: str | None) -> EdgeNsvmError:
    if remedy:
        return EdgeNsvmError(
            f"the size '{model.profile}' does not fit the {board.title}. "
            f"It {_against(board, model)}. {remedy}, to have one chosen"
        )
    return EdgeNsvmError(
        f"nothing fits the {board.title}. The smallest model {_against(board, model)}"
    )
