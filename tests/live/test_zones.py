"""The loop with zones."""

import tracemalloc
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge_nsvm import Classifier
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live import Debounce, Loop, MotionGate
from edge_nsvm.zones import Zone
from tests.live.fakes import ByBrightness, Counting, Inspecting, Recorder, Script, bays, lot, play
from tests.support import photo


def changes(records):
    return [(r.frame, r.zone.name, r.state.label) for r in records if r.changed]


def test_each_zone_has_its_own_debounce_and_state():
    frames = [lot(20, 40)] + [lot(40, 40)] * 2 + [lot(40, 20)] * 9
    records = play(frames, zones=bays("a", "b"), debounce=Debounce(0.45))
    assert [record.as_json()["zone"] for record in records] == ["a", "b"] * 12
    assert changes(records) == [
        (0, "a", "closed"),
        (0, "b", "open"),
        (6, "a", "open"),
        (8, "b", "closed"),
    ]


def test_only_the_zone_that_moves_is_classified():
    frames = [lot(20, 20), lot(20, 20), lot(20, 40)]
    records = play(frames, zones=bays("a", "b"), gate=MotionGate())
    assert [record.gated for record in records] == [False, False, True, True, True, False]


def test_a_further_zone_takes_under_16_kib(model_path):
    def held_bytes(count):
        zones, sizes = [Zone.from_crop(str(n), (0, 0, 0.5, 0.5)) for n in range(count)], []
        probe = SimpleNamespace(
            write_frame=lambda *_: sizes.append(tracemalloc.get_traced_memory()[0])
        )
        tracemalloc.start()
        Loop(
            Script([photo("dots", 0)] * 2), classifier, [probe], gate=MotionGate(), zones=zones
        ).run()
        tracemalloc.stop()
        return sizes[-1]

    with Classifier(model_path) as classifier:
        held_bytes(1)
        assert 0 < held_bytes(41) - held_bytes(1) < 40 * (16 << 10)


def test_a_frames_energy_is_shared_by_time_and_adds_up(monkeypatch):
    class Slow(ByBrightness):
        def classify(self, image, corners, pose, frame):
            return replace(super().classify(image, corners), time_ms={"total": 6.0})

    spent = SimpleNamespace(energy_mj=10.0, source="measured:test")
    monkeypatch.setattr("edge_nsvm.power.Energy.take", lambda _: spent)
    a, b = bays("a", "b")
    records = play(
        [20], zones=[a, replace(b, model=Path("b"))], zone_classifiers={Path("b"): Slow()}
    )
    assert [record.energy_mj for record in records] == [2.5, 7.5]


def test_states_outlast_new_zones_and_models_unless_their_class_is_gone():
    a, b, c = bays("a", "b", "c")

    def frames():
        yield lot(20, 20, 20)
        loop.swap(ByBrightness(("open", "closed")))  # It disagrees, but not for long enough.
        loop.set_zones([c, replace(b, model=Path("b")), a], {Path("b"): ByBrightness(("x", "y"))})
        yield lot(20, 20, 20)

    recorder = Recorder()
    loop = Loop(Script(frames()), ByBrightness(), [recorder], zones=[a, b], debounce=Debounce(9))
    loop.run()
    assert changes(recorder.records)[2:] == [(1, "c", "open"), (1, "b", "x")]
    assert recorder.records[-1].state is recorder.records[0].state


def test_json_has_the_keys_of_a_task_only_where_they_apply():
    plain, located, inspected = (
        play([40], classifier=kind())[0].as_json() for kind in (ByBrightness, Counting, Inspecting)
    )
    assert not plain.keys() & {"zone", "objects", "counts", "anomaly"}
    assert {key: located[key] for key in located.keys() - plain.keys()} == {
        "objects": [
            {"label": "bolt", "x": 0.25, "y": 0.5, "confidence": 0.9, "id": n} for n in (1, 2)
        ],
        "counts": {"bolt": 2, "nut": 0},
        "state_counts": {"bolt": 2, "nut": 0},
    }
    assert {key: inspected[key] for key in inspected.keys() - plain.keys()} == {"anomaly": 0.4}


def test_a_zone_whose_model_has_no_classifier_is_refused():
    with pytest.raises(EdgeNsvmError, match="zone 'a': no classifier"):
        play([20], zones=[replace(bays("a")[0], model=Path("a.nsvm"))])
