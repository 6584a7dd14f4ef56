"""The view as a run meets it: where its reference comes from, and what each zone is told."""

import json
from dataclasses import replace
from itertools import groupby

import av
import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, View, load_model
from edge_nsvm.cameras import Files, Frame
from edge_nsvm.inference.view import reference_of
from edge_nsvm.live import Following, Loop
from edge_nsvm.live.following import VIEW
from edge_nsvm.zones import Zone, write_zones
from edge_nsvm.zones.reference import write_reference
from tests.engine.random_heads import random_head_model
from tests.live.fakes import ByBrightness, Recorder
from tests.support import edge_nsvm, with_head
from tests.support.scenes import WIDTH, covered, filmed, motion, moved, scenery

ZONES = [
    Zone.from_crop("door", (0.4, 0.4, 0.1, 0.2)),
    Zone.from_crop("edge", (0.94, 0.4, 0.06, 0.2)),
]
STILL, KNOCKED, ELSEWHERE = scenery(), moved(scenery(), motion(32)), scenery(1)


class Sure(ByBrightness):
    def classify(self, image, **where):
        return super().classify(np.full((4, 4, 3), 40, np.uint8))


@pytest.fixture(autouse=True)
def zones_path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    write_zones(ZONES, tmp_path / "zones.toml")
    return tmp_path / "zones.toml"


def watch(view, events, zones=ZONES, period_s=0.2):
    """Each frame's records. An event that is a function is called instead."""

    class Events:
        def frames(self, stopped):
            for index, event in enumerate(events):
                if callable(event):
                    event()
                else:
                    yield Frame(event, "camera", index, index * period_s)

    recorder = Recorder()
    Loop(Events(), Sure(), [recorder], zones=zones, view=view).run()
    return [list(some) for _, some in groupby(recorder.records, lambda record: record.frame)]


def states(frames):
    return [state for state, _ in groupby(records[0].shared.get(VIEW) for records in frames)]


def labels(records):
    return [record.result.label for record in records]


def left_of(records):
    return pytest.approx(records[0].corners[0][0], abs=0.003)


def test_a_camera_makes_its_reference_from_the_first_scene_and_the_next_run_uses_it(zones_path):
    events = [covered(), *[STILL] * 4, KNOCKED, covered(), ELSEWHERE, STILL]
    frames = watch(Following(zones_path, camera=True), events)
    assert states(frames) == ["lost", "ok", "moved", "lost", "ok"]
    assert [labels(records) for records in frames[4:]] == [
        ["open", "open"], ["open", None], [None, None], [None, None], ["open", "open"]
    ]  # fmt: skip
    (first,) = watch(Following(zones_path, camera=True), [KNOCKED])
    assert (states([first]), left_of(first)) == (["moved"], 0.45)


def test_where_the_folder_cannot_be_written_the_reference_is_user_state(zones_path, tmp_path):
    zones_path.with_suffix(".reference").mkdir()  # Permissions would not stop root.
    watch(Following(zones_path, camera=True), [STILL] * 4)
    assert len(list(tmp_path.glob("state/edge-nsvm/*.reference"))) == 1
    assert states(watch(Following(zones_path, camera=True), [KNOCKED])) == ["moved"]


def test_with_nowhere_to_write_the_run_still_follows(zones_path, tmp_path, caplog):
    zones_path.with_suffix(".reference").mkdir()
    (tmp_path / "state").touch()
    assert states(watch(Following(zones_path, camera=True), [STILL] * 4 + [KNOCKED]))[-1] == "moved"
    assert "lasts only for this run" in caplog.text


def test_a_video_is_followed_but_keeps_no_reference(zones_path):
    assert states(watch(Following(zones_path), [STILL] * 4 + [KNOCKED])) == [None, "ok", "moved"]
    assert not zones_path.with_suffix(".reference").exists()


@pytest.mark.parametrize(("new", "left"), [(KNOCKED, 0.45), (ELSEWHERE, 0.4)])
def test_an_accepted_view_leaves_zones_where_they_lie_and_lasts(zones_path, new, left):
    write_reference(zones_path, ZONES, [STILL])
    view = Following(zones_path, camera=True)
    frames = watch(view, [new, view.accept, covered(), new])
    frames += watch(Following(zones_path, camera=True), [new])
    assert states(frames)[-2:] == ["lost", "ok"]
    assert left_of(frames[-2]) == left == left_of(frames[-1])


def test_redrawn_zones_are_not_moved_a_second_time(zones_path, caplog):
    write_reference(zones_path, ZONES, [STILL])
    redrawn = [Zone.from_crop("door", (0.45, 0.4, 0.1, 0.2))]
    frames = watch(Following(zones_path, camera=True), [KNOCKED] * 4, redrawn)
    assert (states(frames), left_of(frames[-1])) == (["ok"], 0.45)
    assert "redrawn" in caplog.text
    assert left_of(watch(Following(zones_path), [STILL], redrawn)[0]) == 0.4


def test_a_zone_that_is_added_or_renamed_keeps_the_reference(zones_path):
    write_reference(zones_path, ZONES, [STILL])
    more = [Zone("gate", ZONES[0].corners), ZONES[1], Zone.from_crop("new", (0, 0, 0.2, 0.2))]
    assert left_of(watch(Following(zones_path), [KNOCKED], more)[0]) == 0.45


def test_a_reference_that_another_program_writes_is_taken_up(zones_path):
    write_reference(zones_path, ZONES, [STILL])
    events = [ELSEWHERE, lambda: write_reference(zones_path, ZONES, [ELSEWHERE]), *[ELSEWHERE] * 12]
    assert states(watch(Following(zones_path, camera=True), events)) == ["lost", "ok"]


@pytest.mark.parametrize("content", [b"", b"\x08\0\0\0\0\0\0\0{}      ", b"\xff" * 99])
def test_a_damaged_reference_is_named_and_made_again(zones_path, caplog, content):
    zones_path.with_suffix(".reference").write_bytes(content)
    assert states(watch(Following(zones_path, camera=True), [STILL] * 4 + [KNOCKED]))[-1] == "moved"
    assert "zones.reference: not used" in caplog.text


def belt(count, step_px):
    band = np.hstack([scenery(seed) for seed in range(5)])
    return [band[:, n * step_px :][:, :WIDTH] for n in range(count)]


@pytest.mark.parametrize("zones", [ZONES, ()])
@pytest.mark.parametrize("step_px", [2, 20])
def test_a_conveyor_is_neither_followed_nor_lost(zones_path, zones, step_px):
    view = Following(zones_path if zones else None, camera=True)
    assert states(watch(view, belt(120, step_px), zones)) == ["ok"]
    assert not zones_path.with_suffix(".reference").exists()


def test_a_conveyor_that_was_at_rest_is_given_up_also_for_its_next_rest(zones_path):
    frames = watch(Following(zones_path, camera=True), [STILL] * 4 + belt(120, 20) + [STILL] * 9)
    assert (labels(frames[-1]), left_of(frames[-1])) == (["open", "open"], 0.4)
    assert not zones_path.with_suffix(".reference").exists()


@pytest.mark.parametrize(("period_s", "is_kept"), [(0.2, False), (2, True)])
def test_a_new_reference_that_slips_again_and_again_is_given_up(zones_path, period_s, is_kept):
    """Parts on a belt look alike, so those of the reference are found now and then."""
    events = [STILL] * 4 + [KNOCKED, ELSEWHERE] * 4
    frames = watch(Following(zones_path, camera=True), events, period_s=period_s)
    assert states(frames)[-1] == ("lost" if is_kept else "ok")
    assert zones_path.with_suffix(".reference").exists() == is_kept


def test_with_no_zones_a_thing_held_up_is_classified_and_a_turned_camera_is_lost():
    events = [STILL] * 25 + [scenery(2), scenery(3)] + [STILL] + [ELSEWHERE] * 10
    frames = watch(Following(camera=True), events, (), 0.5)
    assert [labels(records) for records in frames[:30]] == [["open"]] * 30
    assert (states(frames)[-1], labels(frames[-1])) == ("lost", [None])


@pytest.mark.parametrize(("sigma", "last"), [(0, "frozen"), (1.5, None)])
def test_a_codec_that_skips_blocks_is_frozen_only_if_its_key_frames_repeat(tmp_path, sigma, last):
    with av.open(tmp_path / "clip.mp4", "w") as file:
        options = {"qp": "30", "g": "100", "bf": "0", "sc_threshold": "0"}
        stream = file.add_stream("libx264", 1, options, width=160, height=128)
        for second in range(450):
            pixels = filmed(STILL[:128, :160], sigma, second // 100)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        file.mux(stream.encode())
    recorder = Recorder()
    Loop(Files([tmp_path / "clip.mp4"]), Sure(), [recorder]).run()
    assert states([[record] for record in recorder.records])[-1] == last
    assert recorder.records[-1].result.unknown == bool(last)


def test_cut_writes_the_reference_and_run_follows_it_in_photos(zones_path, model_path):
    photos = {"still": STILL, "knocked": KNOCKED, "covered": covered(), "elsewhere": ELSEWHERE}
    for name, pixels in photos.items():
        cv2.imwrite(str(zones_path.with_name(f"{name}.png")), pixels)
    names, here = [f"{name}.png" for name in photos], {"cwd": zones_path.parent}
    edge_nsvm("cut", "still.png", "--zones", "zones.toml", "-o", "cuts", check=True, **here)
    done = edge_nsvm("cut", *names, "--zones", "zones.toml", "-o", "cuts", check=True, **here)
    assert "Wrote 3 pictures" in done.stdout and "Left out 2 of the frames" in done.stderr
    still, knocked = (cv2.imread(f"{zones_path.parent}/cuts/door/{name}") for name in names[:2])
    assert np.array_equal(still, knocked)

    def run(*options):
        arguments = "-m", model_path, "--zones", "zones.toml", "--json", "--unknown", 0, *options
        lines = map(json.loads, edge_nsvm("run", *arguments, **here).stdout.splitlines())
        return [(line.get("view"), line["unknown"]) for line in lines if line["zone"] == "door"]

    assert run(*names) == [("ok", False), ("moved", False), ("lost", True), ("lost", True)]
    assert run("--view", "ignore", names[3]) == [(None, False)]
    assert run("--view", "new", names[3], names[0]) == [("ok", False), ("lost", True)]


def test_a_crop_stays_on_its_subject_when_its_model_is_trained_again_after_a_nudge(model_path):
    model = replace(load_model(model_path), view=View((0.4, 0.4, 0.1, 0.2)))
    again = replace(model, fingerprints=model.fingerprints[1:])

    def poses(model, *events):
        recorder, view = Recorder(), Following(model_path=model_path, camera=True)

        class Events:
            def frames(self, stopped):
                for index, event in enumerate(events):
                    if event is again:
                        loop.swap(Classifier(again))
                    else:
                        yield Frame(event, "camera", index, index * 0.2)

        loop = Loop(Events(), Classifier(model), [recorder], view=view)
        loop.run()
        return [r.pose.point((0.4, 0.4))[0] if r.pose else 0.4 for r in recorder.records]

    followed = pytest.approx(0.45, abs=0.003)
    assert poses(model, *[STILL] * 4, KNOCKED, again, *[KNOCKED] * 4)[-1] == followed
    assert poses(again, KNOCKED) == [followed]
    # The same holds where it was trained while no run was going.
    assert poses(replace(model, fingerprints=model.fingerprints[2:]), KNOCKED) == [followed]
    # Another crop may be of photos taken since the nudge.
    assert poses(replace(again, view=View((0.45, 0.4, 0.1, 0.2))), KNOCKED) == [0.4]


@pytest.mark.parametrize(("unmoved", "last"), [(True, "moved"), (False, "ok")])
def test_another_crop_keeps_the_reference_only_if_it_was_drawn_on_it(unmoved, last):
    view, recorder = Following(camera=True), Recorder()
    view.crops_are_unmoved = unmoved

    class Events:
        def frames(self, stopped):
            for index, pixels in enumerate([STILL] * 4 + [KNOCKED] * 5):
                if index == 5:
                    loop.swap(Sure(view=View((0.3, 0.4, 0.2, 0.2))))
                yield Frame(pixels, "camera", index, index * 0.2)

    loop = Loop(Events(), Sure(view=View((0.4, 0.4, 0.1, 0.2))), [recorder], view=view)
    loop.run()
    assert recorder.records[-1].shared[VIEW] == last


@pytest.mark.parametrize(
    ("taught_on", "expected"), [("frames", ["ok", "moved", "lost"]), ("zones", [None])]
)
def test_photos_with_zones_fall_back_on_a_models_reference_of_whole_frames(
    zones_path, taught_on, expected
):
    model = with_head(random_head_model(1), taught_on=taught_on)
    classifier, recorder = Classifier(replace(model, reference=reference_of(STILL))), Recorder()
    photos = [zones_path.with_name(f"{number}.png") for number in range(3)]
    for path, pixels in zip(photos, (STILL, KNOCKED, ELSEWHERE), strict=True):
        cv2.imwrite(str(path), pixels)
    Loop(Files(photos), classifier, [recorder], zones=ZONES[:1], view=Following(zones_path)).run()
    assert states([record] for record in recorder.records) == expected
    assert recorder.records[-1].withheld == (taught_on == "frames")
    assert not zones_path.with_suffix(".reference").exists()
