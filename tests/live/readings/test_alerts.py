from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.cameras import Outage
from edge_nsvm.zones.readings import Alert, Plan
from tests.live.fakes import bays, result_of
from tests.live.readings.scripted import LOST, located, run
from tests.live.readings.test_numbers import WATER, ZONES, digit, showing

OPEN = Alert("left open", state="open", hold_s=600)
QUEUE = Alert("queue", count="person", above=25, hold_s=120)


def crowd(step, corners):
    return located([(n / 50, 0.5) for n in range(step)], corners)


def door(step, corners):
    return result_of(step[round(3 * corners[0][0])] if corners else step)


def switches(alert, answer, steps, plan=None, **options):
    """At one frame a second, when it went on or off."""
    lines = run(replace(plan or Plan(), alerts=(alert,)), answer, steps, fps=1, **options)
    return [(line["frame"], line["on"]) for line in lines if "alert" in line and line["changed"]]


def test_a_state_must_hold_without_a_break_and_its_end_clears_the_alert():
    steps = ["open"] * 500 + ["closed"] + ["open"] * 700 + ["closed"]
    assert switches(OPEN, door, steps) == [(1101, True), (1201, False)]


@pytest.mark.parametrize("gap", [None, LOST, Outage("gone")])
def test_not_knowing_neither_raises_an_alert_nor_clears_it(gap):
    steps = ["open"] * 300 + [gap] * 1000 + ["open"] * 400 + [gap] * 1000 + ["open"]
    assert switches(OPEN, door, steps) == [(1601, True)]
    assert switches(QUEUE, crowd, [30] * 130 + [gap or LOST] * 1000) == [(120, True)]


@pytest.mark.parametrize("hold_s", [0, 20])
def test_a_count_that_flickers_about_the_limit_gives_one_alert(hold_s):
    flicker = np.random.default_rng(0).integers(24, 30, 300).tolist()
    found = switches(replace(QUEUE, hold_s=hold_s), crowd, [*flicker, *[10] * 10])
    assert [on for _, on in found] == [True, False]


def test_a_count_just_under_the_limit_clears_it_in_the_end_unless_the_file_gives_a_band():
    steps = [26] * 121 + [25] * 200
    assert switches(QUEUE, crowd, steps) == [(120, True), (241, False)]
    assert switches(replace(QUEUE, hysteresis=5), crowd, steps + [20] * 40) == [
        (120, True),
        (350, False),
    ]


def test_below_watches_one_zone():
    alert = Alert("empty", "b", count="person", below=1, hold_s=2)
    found = switches(alert, crowd, [30, 20, 20, 20, 30, 30], Plan(tuple(bays("a", "b"))))
    assert found == [(3, True), (5, False)]


def test_a_count_of_zones_in_a_state_does_not_guess_at_unknown_ones():
    alert, plan = Alert("full", count="open", below=1), Plan(tuple(bays("a", "b", "c")))

    def bay(step, corners):
        return door(step, corners) if corners else result_of(None)

    full, unsure, free = (["closed", "closed", last] for last in ("closed", None, "open"))
    steps = [unsure] * 3 + [full] + [unsure] * 20 + [free] * 2
    assert switches(alert, bay, steps, plan) == [(3, True), (25, False)]


def test_a_number_raises_one():
    alert, plan = Alert("high", number="water", above=100), Plan(ZONES, numbers=(WATER,))
    assert [on for _, on in switches(alert, digit, showing(99, 100, 101), plan)] == [True]


def test_an_alert_that_is_on_outlasts_a_restart_and_is_not_news_again(tmp_path):
    keep = tmp_path / "kept.json"
    assert switches(OPEN, door, ["open"] * 601, keep=keep) == [(600, True)]
    assert switches(OPEN, door, [None, "open", "closed"], keep=keep) == [(2, False)]
