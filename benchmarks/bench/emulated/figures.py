"""From counts to a board's figures, and the check of that method against published times."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from edge_nsvm.benchmarks.bench.emulated.counting import Counted
from edge_nsvm.benchmarks.bench.energy import Battery, energy_figures
from edge_nsvm.benchmarks.bench.report import EMULATED, ESTIMATED, MEASURED, TOTAL, Figure
from edge_nsvm.common.boards import Board

Counts: TypeAlias = Mapping[str, Mapping[str, Counted]]
"""By subject and stage."""

BALANCED, PLAIN_C = "balanced", "balanced, plain C"
LITERT_V2, NCNN_V2 = "LiteRT int8 MobileNetV2", "ncnn float MobileNetV2"

_PUBLISHED = {
    # The means in ncnn's benchmark/README.md.
    "pi-zero-2w": [(NCNN_V2, 1, 1.0, 274.2)],
    # The int8 figures are from XNNPACK's README of February 2022. Its 3 B+ ran a 32-bit system.
    "pi3": [(NCNN_V2, 1, 1.4, 158.8), (LITERT_V2, 4, 1.4, 30.0)],
    "pi4": [(NCNN_V2, 1, 1.8, 93.5), (LITERT_V2, 4, 1.5, 17.0)],
    "pi5": [(NCNN_V2, 1, 2.4, 16.4)],
}
"""Subject, threads, clock in GHz, and milliseconds."""


def board_figures(board: Board, counts: Counts) -> Iterator[Figure]:
    for subject, stages in counts.items():
        if subject == NCNN_V2:
            continue
        for stage, counted in stages.items():
            millions = counted.instructions / 1e6
            yield Figure("instructions_millions", subject, stage, EMULATED, millions)
        total = stages[TOTAL]
        if subject != BALANCED:
            ratio = total.instructions / counts[BALANCED][TOTAL].instructions
            yield Figure("instruction_ratio", subject, "whole frame", EMULATED, ratio)
        if subject != PLAIN_C:
            yield from _costs(board, subject, stages)
    for subject, threads, clock_ghz, published_ms in _PUBLISHED[board.name]:
        ends = [ms / threads for ms in counts[subject][TOTAL].cost.range_ms(clock_ghz)]
        name = f"{subject}, {threads} × {clock_ghz} GHz"
        estimate = Figure.between("check_ms", name, "our estimate", ends)
        yield estimate
        yield Figure("check_ms", name, "published", MEASURED, published_ms)
        error = 100 * (estimate.value / published_ms - 1)
        yield Figure("check_error_percent", name, "error", ESTIMATED, error)


def _costs(board: Board, subject: str, stages: Mapping[str, Counted]) -> Iterator[Figure]:
    for stage, counted in stages.items():
        yield Figure.between("time_ms", subject, stage, counted.cost.range_ms(board.clock_ghz))
    total = stages[TOTAL]
    ends_ms = total.cost.range_ms(board.clock_ghz)
    yield Figure.between("frames_per_s", subject, "1 thread", [1e3 / ms for ms in ends_ms])
    frames = [(ms, ms * board.core_watts) for ms in ends_ms]
    yield from energy_figures(subject, frames, board.idle_watts, Battery())
    for level, misses in (("first level", total.first_misses), ("last level", total.last_misses)):
        yield Figure("cache_misses_thousands", subject, level, EMULATED, misses / 1e3)
