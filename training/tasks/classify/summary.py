"""What `train` says of a classifier."""

import logging
import math
from dataclasses import replace

from edge_nsvm.common.memory import camera_bytes, format_size, video_bytes
from edge_nsvm.training.tasks.classify.budget import LADDER, Budget, TradeOff
from edge_nsvm.training.tasks.classify.next_step import next_step
from edge_nsvm.training.tasks.classify.trainer import TrainedWords
from edge_nsvm.training.timing import FRAME_SIZE, frame_time_ms, sample_frames

_log = logging.getLogger(__name__)
_STANDARD_ERRORS = 2.33
"""Guessing does better than this once in a hundred times."""


def on_validation(trained: TrainedWords, may_fuse: bool) -> list[str]:
    model, held_out = trained.model, trained.held_out
    if caution := chance_level(trained.accuracy, model.photo_counts, len(held_out.labels)):
        _log.warning("Warning: %s", caution)
    return [
        f"Learned {len(model.classes)} classes from {sum(model.photo_counts)} photos, "
        f"at the size '{model.profile}'{', by words and layout' if trained.head.looks else ''}.",
        f"Validation accuracy: {verdicts_text(trained)} "
        f"(means over the classes, on {len(held_out.labels)} held-out photos)",
        trained.scope,
        *next_step(trained, may_fuse),
    ]


def verdicts_text(trained: TrainedWords) -> str:
    shares = trained.held_out.verdicts(trained.head.known)
    return "{:.1%} right, {:.1%} wrong, {:.1%} unknown".format(*shares)


def on_cascade(trained: TrainedWords) -> list[str]:
    """The mean time to expect, if frames go to the backbone as often as held-out photos did."""
    if not ((backbone := trained.head.backbone) and backbone.cascade):
        return []
    share, frames = backbone.unsure_share, sample_frames(trained)
    words = replace(trained.model, head=replace(trained.head, backbone=None))
    words_ms, fused_ms = (frame_time_ms(model, frames) for model in (words, trained.model))
    return [
        f"Cascade: {share:.0%} of held-out photos went to the backbone, "
        f"which makes a mean of {(1 - share) * words_ms + share * fused_ms:.2f} ms a frame"
    ]


def on_budget(trade_off: TradeOff, budget: Budget) -> list[str]:
    from tabulate import tabulate  # Slow to load, and most trainings have no budget.

    rows = [
        (
            option.name,
            f"{option.time_ms:.2f} ms",
            format_size(option.memory_bytes),
            "-" if option.accuracy is None else f"{option.accuracy:.1%}",
            "chosen" if option is trade_off.chosen else "" if option.fits else "over budget",
        )
        for option in trade_off.options
    ]
    lines = tabulate(rows, ("size", "time", "memory", "accuracy", ""), "plain").splitlines()
    basis = "measured here"
    if budget.board:
        basis = f"estimated for one core of a {budget.board.title}: the slow end of the range"
    lines.append(f"Times are {basis}.")
    if len(trade_off.options) > len(LADDER):
        lines.append("A backbone is costed on every frame, which is a cascade's worst case.")
    camera, video = (format_size(needs(*FRAME_SIZE)) for needs in (camera_bytes, video_bytes))
    lines.append(
        f"Memory is planned here for {FRAME_SIZE[0]}×{FRAME_SIZE[1]} photos. A camera of that size "
        f"adds about {camera}, and a video or a stream about {video}."
    )
    return lines


def chance_level(accuracy: float, photo_counts: tuple[int, ...], held_out: int) -> str | None:
    """If guessing could well have reached this mean class accuracy on `held_out` of the photos."""
    chance, share = 1 / len(photo_counts), held_out / sum(photo_counts)
    variance = chance**3 * (1 - chance) * sum(1 / (count * share) for count in photo_counts)
    # With a handful of photos no result is proof, but a good one is no cause for alarm.
    if accuracy >= chance + min(_STANDARD_ERRORS * math.sqrt(variance), (1 - chance) * 0.6):
        return None
    return (
        f"a validation accuracy of {accuracy:.0%} may be no better than chance ({chance:.0%}). "
        "The likely causes: the folders are not the classes that you mean, or the labels are mixed "
        "up; what differs is small in the picture (use --crop) or outside the crop; the photos are "
        "blank or too dark; there are too few of them."
    )
