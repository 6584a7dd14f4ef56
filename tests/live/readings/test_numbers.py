from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.zones.readings import Number, Plan
from tests.live.fakes import bays, result_of
from tests.live.readings.scripted import LOST, run

DIGITS = tuple("0123456789")
ZONES = tuple(bays(*"abcde"))
WATER = Number("water", tuple("abcde"), increasing=True)


def digit(step, corners):
    """A step has five digits. `?` is unknown, `N` a rolling wheel, and a pair is a toss-up."""
    shown, classes = step[round(5 * corners[0][0])], (*DIGITS, "N")
    chances = {name: 0.001 + 0.989 * (name in shown) / len(shown) for name in classes}
    return replace(result_of(None if shown == "?" else shown[0], classes), probabilities=chances)


def read(steps, number=WATER, **options):
    """Each value in turn."""
    lines = run(Plan(ZONES, numbers=(number,)), digit, steps, **options)
    values = (line["value"] for line in lines if "number" in line)
    return [value for value, _ in groupby(values) if value is not None]


def showing(*values, frames=5):
    return [
        each if isinstance(each, str | tuple) else f"{each:05}"
        for each in values
        for _ in range(frames)
    ]


@pytest.mark.parametrize(("decimals", "value"), [(3, 41.795), (0, 41795), (-1, 417950)])
def test_digits_are_joined_with_their_decimals(decimals, value):
    assert repr(read(showing(41795), replace(WATER, decimals=decimals))) == f"[{value}]"


def test_a_lone_photo_gives_its_value():
    assert read(["00418"], still=True) == [418]


@pytest.mark.parametrize("between", ["42999", "41990", "41000", "4NNNN", "42009", "41900"])
@pytest.mark.parametrize("max_rate", [None, 600])
def test_wheels_that_turn_one_after_another_give_no_value_in_between(between, max_rate):
    steps = showing(41998, 41999, between, 42000, 42001)
    assert read(steps, replace(WATER, max_rate=max_rate)) == [41998, 41999, 42000, 42001]


def test_a_number_with_no_rules_follows_any_change_but_not_a_passing_one():
    steps = [*showing(41999), "42999", *showing(42000, 137, 90210)]
    assert read(steps, replace(WATER, increasing=False)) == [41999, 42000, 137, 90210]


def test_an_unsure_digit_is_settled_from_the_last_value_only_where_that_is_certain():
    steps = showing(41795, "4?796", "41N97", ("4", "17", "7", "9", "8"), "4179?", "4180?")
    assert read(steps, replace(WATER, max_rate=300)) == [41795, 41796, 41797, 41798]
    assert read(showing("4?796")) == []


@pytest.mark.parametrize("misread", ["91797", "41297", "41997", "47797"])
def test_a_misreading_that_lasts_a_while_is_not_published(misread):
    steps = [*showing(41795, 41796, frames=40), *showing(misread, frames=20), *showing(41798)]
    assert set(read(steps)) <= {41795, 41796, 41797, 41798}
    assert read(steps)[-1] == 41798


@pytest.mark.parametrize(("misread", "frames"), [(41793, 1), (41798, 3)])
def test_a_still_meter_does_not_rise_on_a_last_digit_that_is_briefly_misread(misread, frames):
    still = showing(41792, frames=40)
    assert read([*still, *showing(misread, frames=frames), *still]) == [41792]


@pytest.mark.parametrize("first", [91795, 11795, 41895])
@pytest.mark.parametrize("frames", [1, 3, 10])
def test_a_first_misreading_does_not_lock_it(first, frames):
    steps = [*showing(first, frames=frames), *showing(*range(41795, 41800))]
    assert read(steps, replace(WATER, max_rate=200))[-2:] == [41798, 41799]


def test_a_meter_that_was_replaced_is_believed_after_five_minutes():
    steps = [*showing(41795, frames=2000), *showing(12, frames=290)]
    assert read(steps, fps=1) == [41795]
    assert read([*steps, *showing(12, frames=20)], fps=1) == [41795, 12]


def test_a_rise_beyond_the_greatest_rate_is_refused_unless_the_view_was_lost_for_that_long():
    limited, start = replace(WATER, max_rate=60), showing(41795, frames=400)
    assert read([*start, *showing(42146)], limited, fps=1) == [41795]
    assert read([*start, *[LOST] * 400, *showing(42146)], limited, fps=1) == [41795, 42146]


def test_it_rolls_over():
    assert read(showing(99998, 99999, 0, 1)) == [99998, 99999, 0, 1]


def test_misreadings_in_one_frame_of_five_give_no_false_value():
    random, values = np.random.default_rng(0), range(19900, 20100)
    steps = [list(each) for each in showing(*values)]
    for step in steps[10:]:
        if random.random() < 0.2:
            step[random.integers(5)] = str(random.integers(10)) + step[0]
    found = read(steps)
    assert found == sorted(found) and set(found) <= set(values) and len(found) >= 190


def test_the_value_outlasts_a_restart_and_still_guards_against_a_fall(tmp_path):
    keep = tmp_path / "kept.json"
    read(showing(41795, frames=100), keep=keep)
    assert read(showing("?????", 11795, 42810, 42810), keep=keep) == [41795, 42810]
    assert read(showing("?????"), replace(WATER, decimals=1), keep=keep) == []


def test_a_person_can_set_it_against_a_digit_that_is_misread():
    def correct(loop):
        with pytest.raises(EdgeNsvmError, match="0 to 99999"):
            loop.readings.set_number("water", 100000)
        loop.readings.set_number("water", 41795)

    steps = [*showing(47795), correct, *showing(47795, 47796, frames=400)]
    assert read(steps, fps=1) == [47795, 41795, 41796]


def test_a_value_set_in_the_file_is_taken_once(tmp_path):
    number, keep = replace(WATER, set_to=41790), tmp_path / "kept.json"
    assert read(showing("?????", 41795), number, keep=keep) == [41790, 41795]
    assert read(showing("?????"), number, keep=keep) == [41795]
    assert read(showing("?????"), replace(number, set_to=5), keep=keep) == [5]


def test_it_learns_that_a_meter_takes_large_steps():
    values = range(10000, 30000, 200)
    found = read(showing(*values))
    assert set(found) <= set(values) and len(found) >= 0.9 * len(values)


def test_a_still_digit_that_is_only_the_likelier_of_two_gives_no_first_reading():
    def leaning(step, corners):
        result = digit(step, corners)
        return result if corners[0][0] else replace(result, probabilities={"0": 0.66, "1": 0.34})

    lines = run(Plan(ZONES, numbers=(WATER,)), leaning, showing(11795, frames=50))
    assert lines[-1]["value"] is None
