"""An instant estimate of a frame's time on a board, scaled from one profile's counted cost."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path

from edge_nsvm.common.boards import Board
from edge_nsvm.common.files import write_atomically
from edge_nsvm.devices.cost.cycles import Cost
from edge_nsvm.features.fast import FastSettings

FRAME_HEIGHT, FRAME_WIDTH = 480, 640
_COEFFICIENTS = Path(__file__).parent / "assets" / "coefficients.json"
_SCORE_LANES = 4


def time_range_ms(features: FastSettings, classes: int, board: Board) -> tuple[float, float]:
    """The least and the most to expect for a 640×480 BGR frame, on one core of a 64-bit system."""
    unit_costs = _coefficients()[board.cpu]
    least = most = 0.0
    for stage, units in _work(features, classes).items():
        low, high = Cost(**unit_costs[stage]).range_ms(board.clock_ghz)
        least, most = least + units * low, most + units * high
    return least, most


def write_coefficients(
    features: FastSettings, classes: int, costs: Mapping[str, Mapping[str, Cost]]
) -> None:
    """From what one frame cost with `features`, by CPU and stage."""
    table = {
        cpu: {
            stage: {key: float(f"{v / units:.4g}") for key, v in asdict(stages[stage]).items()}
            for stage, units in _work(features, classes).items()
        }
        for cpu, stages in costs.items()
    }
    write_atomically(_COEFFICIENTS, f"{json.dumps(table, indent=1)}\n".encode())
    _coefficients.cache_clear()


@cache
def _coefficients() -> Mapping[str, Mapping[str, Mapping[str, float]]]:
    return dict(json.loads(_COEFFICIENTS.read_bytes()))


def _work(features: FastSettings, classes: int) -> dict[str, int]:
    """What each stage's cost grows with."""
    cells = features.level_cells(FRAME_HEIGHT, FRAME_WIDTH)
    descriptors = [(rows - 3) * (columns - 3) for rows, columns in cells]
    heights, width = [4 * rows + 6 for rows, _ in cells], 4 * cells[0][1] + 6
    map_sizes, reduced_heights = descriptors, heights[1:]
    if features.lbp_step:
        lbp = heights[0] * width // features.lbp_step
        map_sizes = [*descriptors, *descriptors, *descriptors[:1] * 3, lbp]
        reduced_heights += [cells[0][0]] * 3
    blocks = [(sum(map_sizes[i] for i in p.maps), len(p.bins)) for p in features.placements()]
    # Bins fill more and more slowly as words are added.
    filled = sum(words * bins // (words + bins) for words, bins in blocks)
    return {
        # A resize reads its source, then transposes and blends the rows that it keeps.
        "pyramid": 3 * FRAME_WIDTH * (FRAME_HEIGHT + 3 * heights[0])
        + width * sum(heights[0] + 3 * height for height in reduced_heights),
        "cells": sum(rows * columns for rows, columns in cells),
        "words": sum(descriptors) * features.depth,
        "histogram": sum(words + bins for words, bins in blocks),
        "score": filled * -(-classes // _SCORE_LANES),
        "decision": 1,
    }
