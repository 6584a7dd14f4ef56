import json
from datetime import datetime

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from edge_nsvm.cameras import Outage
from edge_nsvm.engine._engine import Tracker
from edge_nsvm.models.result import Detection
from edge_nsvm.zones.readings import Line, Plan
from tests.live.fakes import bays
from tests.live.readings.scripted import LOST, located, run

DOOR = Line("door", (0.5, 0.9), (0.5, 0.1))
"""Walking up the picture, the right hand is to the right."""


def walk(*xs, y=0.5, speed=0.01, label="person"):
    legs = (np.linspace(a, b, round(abs(b - a) / speed), False) for a, b in zip(xs, xs[1:]))  # noqa: B905, RUF007
    return [[(x, y, label)] for leg in legs for x in leg.tolist()]


def crossings(steps, line=DOOR, zones=(), **options):
    return run(Plan(tuple(zones), (line,)), located, steps, **options)[-1]["crossings"]


def people(*arguments, **options):
    return tuple(crossings(*arguments, **options)["person"].values())


def test_each_class_is_counted_in_each_direction_with_in_to_the_right_hand():
    dog = walk(0.9, 0.1, y=0.3, label="dog")
    both = [a + b for a, b in zip(walk(0.1, 0.9), dog, strict=True)]
    assert crossings(both) == {"person": {"in": 1, "out": 0}, "dog": {"in": 0, "out": 1}}
    assert people(walk(0.1, 0.9, 0.1), Line("back", DOOR.end, DOOR.start)) == (1, 1)
    assert people(walk(0.1, 0.9), Line("back", DOOR.end, DOOR.start)) == (0, 1)


def test_walking_round_the_end_of_a_line_is_no_crossing():
    assert people(walk(0.1, 0.9, y=0.95)) == (0, 0)


@pytest.mark.parametrize("sway", [0, 0.01, 0.02])
def test_someone_who_lingers_on_the_line_counts_once(sway):
    noise = np.random.default_rng(0).normal(0, 0.003, 300)
    linger = [[(0.5 + sway * np.sin(n / 5) + noise[n], 0.5)] for n in range(300)]
    assert people([*walk(0.2, 0.5), *linger, *walk(0.5, 0.8)]) == (1, 0)


def test_someone_who_passes_behind_a_post_on_the_line_counts_once_and_keeps_their_id():
    steps = [step if abs(step[0][0] - 0.5) > 0.08 else [] for step in walk(0.1, 0.9)]
    lines = run(Plan(lines=(DOOR,)), located, steps, fps=7.5)
    assert lines[-1]["crossings"]["person"] == {"in": 1, "out": 0}
    assert {found["id"] for line in lines for found in line.get("objects", ())} == {1}


def test_a_thing_on_the_line_that_is_found_now_and_then_is_never_counted():
    random = np.random.default_rng(0)
    steps = [[(random.normal(0.5, 0.003), 0.5)] * (n % 60 < 20) for n in range(900)]
    assert people(steps) == (0, 0)


def test_someone_who_comes_back_from_afar_and_stops_just_past_the_line_has_crossed_it():
    assert people([*walk(0.2, 0.8, 0.48, speed=0.004), *[[(0.48, 0.5)]] * 20]) == (1, 1)


def test_someone_who_appears_on_the_line_has_not_crossed_it():
    assert people(walk(0.495, 0.9)) == (0, 0)


def test_a_class_that_flickers_is_counted_as_what_it_mostly_is():
    steps = [
        [(*step[0][:2], "dog")] if n % 4 == 0 else step for n, step in enumerate(walk(0.1, 0.9))
    ]
    assert crossings(steps) == {"person": {"in": 1, "out": 0}, "dog": {"in": 0, "out": 0}}


@pytest.mark.parametrize(
    ("step", "gap", "fps", "missed"),
    [(0.01, 0.06, 30, 0.1), (0.05, 0.12, 10, 0.05), (0.08, 0.1, 60, 0), (0.14, 0.3, 1, 0)],
)
def test_a_belt_of_100_parts_is_counted_exactly_at_any_speed(step, gap, fps, missed):
    random = np.random.default_rng(0)
    xs, steps = -np.cumsum(random.uniform(gap, 1.6 * gap, 100)), []
    while xs[-1] < 1.1:
        xs += step
        seen = [x for x in xs if 0.02 < x < 0.98 and random.random() >= missed]
        steps.append([tuple(random.normal((x, 0.5), 0.002)) for x in seen])
    assert people(steps, fps=fps) == (100, 0)


@pytest.mark.parametrize(
    ("step", "gap", "fps"), [(0.045, 0.15, 30), (0.07, 0.15, 5), (0.02, 0.6, 10)]
)
def test_a_belt_that_stops_and_starts_loses_no_part(step, gap, fps):
    random = np.random.default_rng(0)
    xs, steps = -np.cumsum(random.uniform(gap, 1.6 * gap, 100)), []
    while xs[-1] < 1.1:
        xs += step * (len(steps) % 37 < 23)
        steps.append([tuple(random.normal((x, 0.5), 0.002)) for x in xs if 0.02 < x < 0.98])
    assert people(steps, fps=fps) == (100, 0)


def test_objects_are_assigned_at_the_least_total_distance():
    random = np.random.default_rng(0)
    for _ in range(50):
        tracker, before = Tracker(("a",), 1), random.uniform(0.48, 0.52, (7, 2))
        after = random.uniform(0.48, 0.52, (random.integers(1, 11), 2))
        for time_ms, centres in enumerate([before, after]):
            found = [Detection("a", x, y, 1) for x, y in centres]
            tracker.step([(0, found)], 1, 100 * time_ms)
        rows, columns = linear_sum_assignment(((after[:, None] - before) ** 2).sum(axis=2))
        assert [found[row].id for row in rows] == (columns + 1).tolist()


def test_nothing_is_followed_through_an_outage_and_no_id_is_given_twice():
    lines = run(Plan(lines=(DOOR,)), located, [*walk(0.3, 0.45), Outage(""), *walk(0.55, 0.7)])
    assert lines[-1]["crossings"]["person"] == {"in": 0, "out": 0}
    assert (lines[0]["objects"][0]["id"], lines[-2]["objects"][0]["id"]) == (1, 2)


def test_photos_have_no_ids():
    assert "id" not in run(Plan(), located, [[(0.5, 0.5)]], still=True)[0]["objects"][0]


def test_a_line_outside_every_zone_counts_and_adds_only_its_own_line():
    zone = bays("a", "b", "c", "d")[:1]
    lines = run(Plan(tuple(zone), (DOOR,)), located, walk(0.1, 0.9))
    assert [(line.get("zone"), line.get("line")) for line in lines[:3]] == [
        ("a", None),
        (None, "door"),
        ("a", None),
    ]
    assert lines[-1]["crossings"]["person"] == {"in": 1, "out": 0}


def test_an_object_keeps_its_id_between_zones_and_each_gives_its_stay():
    steps = [*walk(0.2, 0.4), *[[(0.4, 0.5)]] * 30, *[[]] * 5, *walk(0.4, 0.7), LOST]
    lines = run(Plan(tuple(bays("a", "b"))), located, steps)
    assert {found["id"] for line in lines for found in line["objects"]} == {1}
    a, b = ([line["dwell_s"] for line in lines if line["zone"] == name] for name in "ab")
    assert (max(a[:-1]), a[-2], b[-2], b[-1]) == (
        pytest.approx(6.4, abs=0.11),
        0,
        pytest.approx(1.9, abs=0.11),
        None,
    )


def test_totals_outlast_a_restart_and_a_change_of_the_line(tmp_path):
    keep = tmp_path / "kept.json"
    assert people(walk(0.1, 0.9), keep=keep) == (1, 0)
    assert people(walk(0.1, 0.9, 0.1), Line("door", (0.4, 1), (0.4, 0)), keep=keep) == (2, 1)


def test_daily_totals_start_again_at_midnight_but_not_when_the_clock_is_behind(
    tmp_path, monkeypatch
):
    keep, daily = tmp_path / "kept.json", Line("door", DOOR.start, DOOR.end, daily=True)

    def at(day, hour):
        return lambda _: monkeypatch.setattr("time.time", datetime(2026, 3, day, hour).timestamp)

    trip = walk(0.1, 1)
    assert people([at(1, 23), *trip, at(2, 0), *[[]] * 30, *trip], daily, keep=keep) == (1, 0)
    assert people([at(1, 23), [], at(2, 1), *trip], daily, keep=keep) == (2, 0)
    assert people([at(3, 9), []], daily, keep=keep) == (0, 0)
    assert json.loads(keep.read_text())["line"]["door"]["day"] == "2026-03-03"
