from dataclasses import replace

import pytest

from edge_nsvm.benchmarks.bench.report import read_runs
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.devices.cost.estimate import time_range_ms
from edge_nsvm.training.tasks.classify.profiles import BALANCED, find_profile
from tests.support import ROOT


@pytest.mark.parametrize("profile", ["balanced", "fast"])
def test_the_instant_estimate_is_near_the_counted_one(profile):
    """Only `balanced` sets the coefficients. After changing a profile, write the report again."""
    runs = {run.machine: run for run in read_runs(ROOT / "docs/results/arm.json")}
    for board in BOARDS.values():
        figures = {(f.metric, f.subject, f.part): f for f in runs[board.title].figures}
        estimate = time_range_ms(find_profile(profile).features, 6, board)
        assert estimate == pytest.approx(figures["time_ms", profile, "total"].span, rel=0.15)


def test_more_work_or_a_slower_board_takes_longer():
    features, zero = BALANCED.features, BOARDS["pi-zero-2w"]
    shape_only = replace(features, blocks=features.blocks[:1], lbp_step=0, depth=2)
    ranges = [
        time_range_ms(shape_only, 2, BOARDS["pi5"]),
        time_range_ms(features, 2, BOARDS["pi5"]),
        time_range_ms(features, 2, BOARDS["pi3"]),
        time_range_ms(features, 2, zero),
        time_range_ms(features, 100, zero),
        time_range_ms(replace(features, area=4 * features.area), 100, zero),
    ]
    for ends in zip(*ranges, strict=True):
        assert list(ends) == sorted(set(ends))
    assert all(0 < low < high for low, high in ranges)
