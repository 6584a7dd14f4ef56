"""Choosing the most accurate working size that fits a time and a memory budget."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from edge_nsvm.common.boards import Board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import format_size
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.classify.profiles import BALANCED, FAST, Profile, fast_profile
from edge_nsvm.training.tasks.classify.trainer import TrainedWords
from edge_nsvm.training.timing import frame_time_ms, least_budget_bytes, sample_frames

LADDER = (
    fast_profile("64 px", 64, (1000, 600)),
    fast_profile("96 px", 96, (1000, 600)),
    fast_profile("128 px", 128, (1000, 600, 350)),
    FAST,
    BALANCED,
    fast_profile("352 px", 352, (1000, 707, 500, 354, 250)),
)
"""From cheapest to dearest. All have the same bins and the same shape of tree."""
_TRAINED_RUNGS = 3

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Budget:
    time_ms: float = math.inf
    memory_bytes: float = math.inf
    board: Board | None = None
    """The device that the time is estimated for. With None it is measured here."""


@dataclass(frozen=True)
class Option:
    name: str
    time_ms: float
    memory_bytes: int
    fits: bool
    accuracy: float | None = None
    """None where it was not trained."""


@dataclass(frozen=True)
class TradeOff:
    options: tuple[Option, ...]
    chosen: Option
    trained: TrainedWords


def train_within(
    budget: Budget,
    train: Callable[[Profile], TrainedWords],
    add_backbone: Callable[[TrainedWords], TrainedWords] | None = None,
) -> TradeOff:
    """Train the cheapest size and the few largest that fit, and keep the best in validation."""
    if add_backbone and budget.board:
        raise EdgeNsvmError(
            "a backbone's time on another device cannot be estimated. "
            "Train on that device, or leave out --device"
        )

    @cache
    def words(index: int) -> TrainedWords:
        _log.info("Trying the size '%s'", LADDER[index].name)
        return train(LADDER[index])

    cheapest = words(0)
    frames = sample_frames(cheapest)
    options = [_option(rung, cheapest.model, frames, budget) for rung in LADDER]
    fitting = [index for index, option in enumerate(options) if option.fits]
    if not fitting:
        raise EdgeNsvmError(
            f"no model fits the budget. The cheapest takes {options[0].time_ms:.2f} ms "
            f"({'estimated' if budget.board else 'measured'}) and "
            f"{format_size(options[0].memory_bytes)} of memory"
        )
    models = {index: words(index) for index in (0, *fitting[-_TRAINED_RUNGS:])}
    if add_backbone:
        fused = models[len(options)] = add_backbone(words(fitting[-1]))
        # Smaller words may leave the room that the backbone needs.
        for index in reversed(fitting):
            options.append(_option(LADDER[index], fused.model, frames, budget))
            if options[-1].fits:
                if index != fitting[-1]:
                    models[len(options) - 1] = add_backbone(words(index))
                break
    for index, trained in models.items():
        options[index] = replace(options[index], accuracy=trained.accuracy)
    best = max((i for i in models if options[i].fits), key=lambda i: (models[i].accuracy, -i))
    if add_backbone and not models[best].model.head.backbone:
        why = "validated no better" if options[-1].fits else "fits the budget at no size"
        _log.warning("The backbone is left out, as it %s.", why)
    return TradeOff(tuple(options), options[best], models[best])


def _option(rung: Profile, model: Model, frames: Sequence[Pixels], budget: Budget) -> Option:
    # With another size's settings its answers mean nothing, but it costs what that size costs.
    model = replace(model, features=rung.features)
    name = f"{rung.name} + backbone" if model.head.backbone else rung.name
    if budget.board:
        from edge_nsvm.devices.cost.estimate import time_range_ms

        features = cast(FastSettings, model.features)
        time_ms = time_range_ms(features, len(model.classes), budget.board)[1]
    else:
        time_ms = frame_time_ms(model, frames)
    memory_bytes = least_budget_bytes(model, frames[0])
    fits = time_ms <= budget.time_ms and memory_bytes <= budget.memory_bytes
    return Option(name, time_ms, memory_bytes, fits)
