"""Both exports follow the view, and read lines, areas and numbers, as `run` does."""

import json
import os
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.export.c import export_c
from edge_nsvm.export.web import export_web
from edge_nsvm.zones import Zone
from tests.engine.driver import run
from tests.export import scenes
from tests.export.c.library import write_ppm
from tests.export.web.test_module import node, rgba
from tests.support import program

pytestmark = pytest.mark.slow

STRICT = ("-Wall", "-Wextra", "-Werror")
BOARD = Path(__file__).with_name("c") / "board"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scenes")


@pytest.fixture(scope="module")
def built(folder):
    """Exports a scene as C, and gives the files to link. The engine is compiled once."""

    def export(scene, target):
        export_c(scene.model, target, zones=scene.zones, size=scene.frames[0].shape[1::-1])
        sources = [*([] if list(folder.glob("*.o")) else target.glob("src/nsvm_*.c"))]
        flags = ("-c", "-O1", "-DNSVM_PLAIN_C", "-fsanitize=address", *STRICT)
        run([program("gcc"), *flags, *sources, target / "src/edge_nsvm_data.c"], cwd=folder)
        return ["-fsanitize=address", f"-I{target / 'src'}", *folder.glob("*.o"), "-lm"]

    return export


def assert_tells_the_story(name, lines):
    if name == "meter":
        views = [line["view"] for line in lines if line.get("zone") == "d0"]
        assert [views[i] for i in (0, 15, 20, 25, -1)] == ["ok", "moved", "lost", "moved", "frozen"]
        values = {line["value"] for line in lines if "number" in line} - {None}
        assert {4.08, 4.13} <= values <= {4.08, 4.09, 4.1, 4.11, 4.12, 4.13}
    else:
        crossings = {"bean": {"in": 2, "out": 0}, "berry": {"in": 0, "out": 1}}
        assert lines[-1]["crossings"] == crossings
        assert max(line.get("dwell_s") or 0 for line in lines) > 1


@pytest.mark.parametrize("name", ["meter", "belt"])
def test_the_c_example_gives_runs_answers(name, folder, built, tmp_path):
    scene = getattr(scenes, name)(folder)
    linked = built(scene, tmp_path)
    run([program("gcc"), *STRICT, "examples/classify.c", *linked], cwd=tmp_path)
    frames = [write_ppm(tmp_path / f"{i}.ppm", frame) for i, frame in enumerate(scene.frames)]
    printed = run([tmp_path / "a.out", "--fps", str(scene.fps), *frames])
    lines = list(map(json.loads, printed.splitlines()))
    assert_tells_the_story(name, scenes.assert_as_run(lines, scene, ()))


def in_node(scene, site, body):
    """`body` has `sensor`, and `see(sensor, index)`."""
    export_web(scene.model, site, zones=scene.zones)
    np.array(list(map(rgba, scene.frames))).tofile(site / "frames")
    height, width = scene.frames[0].shape[:2]
    return node(
        site,
        f"""const {{ Sensor }} = await import(url("edge-nsvm.mjs")), all = read("frames");
        const times = {list(map(scene.clock_ms, range(len(scene.frames))))};
        const width = {width}, height = {height}, size = 4 * width * height;
        const frame = (i) => ({{ data: all.subarray(i * size, (i + 1) * size), width, height }});
        const see = (sensor, i) => sensor.see(frame(i), {{ timeMs: times[i], explain: true }});
        const sensor = await Sensor.load();
        {body}""",
    )


@pytest.mark.parametrize("name", ["meter", "belt"])
def test_the_module_gives_runs_answers_and_takes_them_up_again(name, folder, tmp_path):
    scene = getattr(scenes, name)(folder)
    answers, again = in_node(
        scene,
        tmp_path,
        """const answers = times.map((_, i) => see(sensor, i));
        const saved = JSON.parse(JSON.stringify(sensor.save()));
        print([answers, see(await Sensor.load(url("."), { saved }), times.length - 1)]);""",
    )
    lines = [
        line | {"view": answer["view"]}
        for answer in answers
        for line in (*answer["zones"], *answer["lines"], *answer["numbers"])
    ]
    expected = scenes.assert_as_run(lines, scene, ["dwell_s"])
    assert_tells_the_story(name, expected)
    ids = [
        [[it["id"] for it in line.get("objects", ())] for line in each]
        for each in (lines, expected)
    ]
    assert ids[0] == ids[1]
    assert all(again[key] == answers[-1][key] for key in ("lines", "numbers"))


def test_an_accepted_view_keeps_the_zones_on_their_subjects_and_is_saved(folder, tmp_path):
    moved, refused, accepted, again, drawn = in_node(
        scenes.meter(folder),
        tmp_path,
        """const moved = see(sensor, 13), refused = sensor.acceptView(frame(20));
        sensor.acceptView(frame(13));
        const accepted = see(sensor, 14);
        const again = see(await Sensor.load(url("."), { saved: sensor.save() }), 14);
        sensor.acceptView(frame(14), { asDrawn: true });
        print([moved, refused, accepted, again, see(sensor, 14)]);""",
    )
    assert (moved["view"], refused) == ("moved", False)
    for answer in (accepted, again):
        assert (answer["view"], [zone["label"] for zone in answer["zones"]]) == ("ok", list("410"))
    assert drawn["view"] == "ok" and drawn["zones"][0]["corners"][0] == pytest.approx([0.3, 0.4])


def test_without_a_reference_the_first_frames_make_one(folder, tmp_path):
    scene = scenes.meter(folder)
    (zones := tmp_path / "bare.toml").write_bytes(scene.zones.read_bytes())
    bare = scenes.Scene(scene.model, zones, scene.frames[:20], 5)
    answer = in_node(bare, tmp_path, "print(times.map((_, i) => see(sensor, i)).at(-1))")
    assert (answer["view"], [zone["label"] for zone in answer["zones"]]) == ("moved", list("411"))


def test_the_esp32_sketch_publishes_the_meter_and_remembers_it(folder, built, tmp_path):
    """EDGE_NSVM_ESP_FLAGS may put Espressif's own headers before the stand-ins for them."""
    scene = scenes.meter(folder)
    flags = [*os.environ.get("EDGE_NSVM_ESP_FLAGS", "").split(), f"-I{tmp_path}", f"-I{BOARD}"]
    for name in ("Preferences", "WiFi", "esp_timer", "img_converters"):
        (tmp_path / f"{name}.h").touch()
    linked = built(scene, tmp_path)
    run([program("g++"), *STRICT, *flags, BOARD / "board.cpp", *linked], cwd=tmp_path)
    frames = [cv2.cvtColor(frame, cv2.COLOR_BGR2BGR565).tobytes() for frame in scene.frames]

    def published(frames):
        lines = run([tmp_path / "a.out"], b"".join(frames), cwd=tmp_path).decode().splitlines()
        return [line.split(" ", 1) for line in lines]

    messages = published(frames[:30])
    last = dict(messages)
    config = json.loads(last["homeassistant/sensor/edge-nsvm-meter-number1/config"])
    assert (config["name"], config["unit_of_measurement"]) == ('water "1"', "m³")
    values = [text for topic, text in messages if topic == config["state_topic"]]
    assert (values[0], values[-1]) == ("4.08", "4.13") and values == sorted(values)
    assert "4.10" in values and last["edge-nsvm/meter/view"] == "moved"
    covered = dict(published(frames[20:21]))
    assert covered[config["availability_topic"]] == "offline"
    assert covered[config["state_topic"]] == "4.08"


@pytest.mark.parametrize("export", [export_c, export_web])
def test_what_run_refuses_is_not_exported(export, model_path, tmp_path):
    (zones := tmp_path / "z.toml").write_text('[[line]]\nname = "a"\nfrom = [0, 0]\nto = [1, 1]')
    with pytest.raises(EdgeNsvmError, match=re.escape("--task locate")):
        export(model_path, tmp_path / "out", zones=zones)
    with pytest.raises(EdgeNsvmError, match="Only counting takes any shape"):
        export(model_path, tmp_path / "out", zones=[Zone("a", ((0, 0), (1, 0), (0, 1)))])
