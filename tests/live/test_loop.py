import itertools
import threading

import numpy as np
import pytest

from edge_nsvm.cameras import Outage
from edge_nsvm.live import Debounce, Loop, MotionGate
from edge_nsvm.live.summary import Summary
from edge_nsvm.outputs.record import Record
from edge_nsvm.pictures.frames import View, YuvPlanes
from tests.live.fakes import ByBrightness, Counting, Recorder, Script, grey, play, result_of
from tests.support.broker import wait_for


def changes(records):
    return [(record.frame, record.state.label) for record in records if record.changed]


def noisy(level, random):
    return random.normal(level, 5, (240, 320, 3)).clip(0, 255).astype(np.uint8)


def test_a_label_becomes_the_state_once_it_has_held():
    records = play([20] * 3 + [40] * 9 + [0] * 9, debounce=Debounce(0.45))
    assert changes(records) == [(0, "closed"), (8, "open"), (17, None)]


@pytest.mark.parametrize("flicker", [[20, 40], [20, 40, 40], [20] * 9 + [40] * 4, [20, 0, 40]])
def test_flickering_labels_leave_the_state_alone(flicker):
    assert changes(play(flicker * 30, debounce=Debounce(0.45))) == [(0, "closed")]


def test_a_state_that_is_gone_ends_even_if_its_successors_flicker():
    records = play([20] + [40, 0, 40] * 30, debounce=Debounce(0.45))
    assert [label for _, label in changes(records)] == ["closed", "open"]


def test_one_odd_frame_is_not_enough_at_a_low_frame_rate():
    debounce = Debounce(0.5)
    labels = ["closed", "open", "closed", "open", "open"]
    settled = [debounce.settle(result_of(label), 60.0 * n).label for n, label in enumerate(labels)]
    assert settled == ["closed"] * 4 + ["open"]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([20] + ([0] * 40 + [20] * 20) * 3, []),
        ([20] + [0] * 60, [(51, None)]),
        ([20] + [0] * 45 + [40] * 20, [(51, "open")]),
        ([20] + [0] * 40 + [40] + [20] * 30, []),
        ([20] + [0] * 60 + [20] * 9, [(51, None), (66, "closed")]),
    ],
    ids=["brief", "lasting", "on the way to another state", "and one odd frame", "and back"],
)
def test_only_a_lasting_unknown_ends_a_state(levels, expected):
    assert changes(play(levels, debounce=Debounce(0.45, unknown_s=4.95)))[1:] == expected


def test_each_count_is_debounced_on_its_own_and_the_label_follows_the_counts():
    # The bolts flicker between 5 and 6 while the nut stays; then all are gone.
    records = play(
        [80] + [100] * 5 + [120, 100] * 9 + [0] * 9, classifier=Counting(), debounce=Debounce(0.25)
    )
    states = [record.state for record in records if record.changed]
    assert [(state.label, *state.counts.values()) for state in (states[0], *states[-2:])] == [
        ("bolt", 4, 0),
        ("bolt", 5, 1),
        ("nothing", 0, 0),
    ]
    assert len(states) == 3


def test_the_gate_skips_sensor_noise_yet_every_frame_gets_a_record():
    random, classifier = np.random.default_rng(0), ByBrightness()
    records = play([noisy(40, random) for _ in range(60)], classifier=classifier, gate=MotionGate())
    assert [record.frame for record in records if not record.gated] == [0, 50]
    assert classifier.calls == 2
    assert {record.result.label for record in records} == {"open"}
    assert set(records[1].time_ms) == {"total", "gate"}


def test_slow_changes_add_up_until_they_pass_the_gate():
    records = play(range(20, 41), gate=MotionGate())
    assert [record.frame for record in records if not record.gated] == [0, 9, 18]


def test_a_small_object_passes_the_gate():
    moved = grey(40, 640, 480)
    moved[200:224, 300:324] = 120
    assert not play([grey(40, 640, 480), moved], gate=MotionGate())[1].gated


def test_a_change_of_colour_alone_passes_the_gate():
    luma, chroma = grey(40)[..., 0], np.full((24, 32), 128, np.uint8)
    frames = [YuvPlanes(luma, chroma, v) for v in (chroma, chroma, chroma + 30)]
    assert [record.gated for record in play(frames, gate=MotionGate())] == [False, True, False]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [False, True])
def test_the_gate_watches_only_the_models_view(rotation, flip):
    view = View((0.0, 0.0, 0.5, 0.25), rotation, flip)
    outside, inside = grey(200), grey(20)
    view.apply(outside)[:] = 20
    view.apply(inside)[:] = 40
    records = play([20, outside, 20, inside], classifier=ByBrightness(view=view), gate=MotionGate())
    assert [record.gated for record in records] == [False, True, True, False]


def test_the_gate_does_not_confirm_one_odd_result_by_repeating_it():
    # 33 is "open" and 29 "closed", yet the two are within the gate's threshold.
    records = play([20, 33] + [29] * 20, gate=MotionGate(), debounce=Debounce(0.45))
    assert changes(records) == [(0, "closed")]


def test_after_an_outage_the_first_frame_is_classified_and_believed():
    recorder = Recorder()
    play([29, Outage("gone"), 33], recorder, gate=MotionGate(), debounce=Debounce(9))
    assert recorder.outages == ["gone"]
    assert changes(recorder.records) == [(0, "closed"), (2, "open")]


def test_the_classifier_can_be_absent_swapped_and_stopped_from_another_thread():
    recorder, first = Recorder(), ByBrightness(("a", "b"))

    def paced():
        for _ in itertools.count():
            threading.Event().wait(0.002)
            yield 20

    loop = Loop(Script(paced()), None, [recorder], gate=MotionGate(), debounce=Debounce(999))
    thread = threading.Thread(target=loop.run, daemon=True)
    thread.start()
    assert "label" not in wait_for(lambda: recorder.records)[0].as_json()
    assert loop.swap(first) is None
    wait_for(lambda: recorder.records[-1].state)
    assert loop.swap(ByBrightness(("c", "d"))) is first
    wait_for(lambda: recorder.records[-1].state.label == "c")
    loop.stop()
    wait_for(lambda: not thread.is_alive())
    assert [label for _, label in changes(recorder.records)] == ["a", "c"]


def test_the_summary_gives_quantiles_of_classified_frames_and_keeps_energies_apart():
    summary, times_ms = Summary(), np.random.default_rng(0).lognormal(1, 1, 1000)
    for n, time_ms in enumerate(times_ms):
        stages = {"total": time_ms} | ({"backbone": 1.0} if n % 4 == 0 else {})
        for gated, spent in [(False, (9.0, "measured:rapl")), (True, (1.0, "estimated:pi4"))]:
            timing = {"total": 0.01} if gated else stages
            record = Record("", n, 0, result=result_of("open"), gated=gated, time_ms=timing)
            record.energy_mj, record.energy_source = spent
            summary.write_frame(None, [record])
    for quantile in (0.5, 0.99):
        exact = np.quantile(times_ms, quantile, method="inverted_cdf")
        assert summary.time_ms(quantile) == pytest.approx(exact, rel=0.0051)
    text = "\n".join(summary.lines())
    assert "25.0% of classified frames went to the backbone" in text
    assert "9.00 mJ (measured:rapl, idle power included)" in text
    assert "1.00 mJ (estimated:pi4, idle power not included)" in text
