"""`edge-nsvm run`, as a user types it."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from tests.live.fakes import grey, jpeg_of, write_video
from tests.support import COMMAND, PATTERNS, edge_nsvm, photo, program, real_data, write_photos
from tests.support.broker import Broker, Listener, reserved_port, wait_for
from tests.support.mjpeg_server import MjpegServer


@pytest.fixture
def run(model_path):
    return lambda *arguments, **options: edge_nsvm("run", "-m", model_path, *arguments, **options)


@pytest.fixture
def video(tmp_path):
    frames = [photo("dots", 0)] * 20 + [photo("stripes", 0)] * 20
    return write_video(tmp_path / "clip.avi", frames)


@pytest.fixture
def camera():
    jpeg = jpeg_of(photo("dots", 0))
    with MjpegServer(lambda: jpeg, 100, login="me:hunter2") as server:
        server.url = f"http://me:hunter2@127.0.0.1:{server.port}/"
        yield server


@contextmanager
def watching(model_path, camera, *arguments, **options):
    """A run that has printed its first line."""
    command = [*COMMAND, "run", "-m", model_path, "--camera", camera.url, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            assert "#0" in process.stdout.readline()
            yield process
        finally:
            process.kill()


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_json_lines_have_the_scores_that_python_gives(run, photos, model_path):
    done = run(photos, "--json", "--threads", 2, "--kernels", "c", "--unknown", 0)
    assert done.returncode == 0
    assert len(lines(done)) == 24
    with Classifier(model_path, unknown=0) as classifier:
        for line in lines(done):
            path = photos / line["source"]
            result = classifier.classify(read_image(path))
            assert (line["scores"], line["confidence"]) == (result.scores, result.confidence)
            assert line["label"] == line["nearest"] == line["state"] == path.parent.name
            assert (line["frame"], line["unknown"]) == (0, False)
            assert set(line["time_ms"]) == set(result.time_ms)
            assert line["energy_mj"] >= 0
            assert line["energy_source"].startswith(("measured:", "estimated:"))
    assert re.match(r"CPU time per frame: .*\nEnergy per frame: .*idle power", done.stderr)
    assert re.search(r"median .* 99th percentile .*\nPeak memory", done.stderr)


def test_an_unreadable_photo_is_named_and_skipped_and_fails_the_run_at_its_end(
    run, photos, tmp_path
):
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8 torn")
    shutil.copy(photos / "dots/0.png", tmp_path / "b.png")
    for name, size in [("c.jpg", (1, 1)), ("d.jpg", (4000, 8))]:
        (tmp_path / name).write_bytes(jpeg_of(grey(0, *size)))
    done = run(tmp_path)
    assert done.returncode == 1
    assert re.fullmatch(
        r".*b\.png #0  dots  \d+% .* ms .* mJ .*\n(.*\(unknown;.*\n){2}", done.stdout
    )
    assert re.search(r"a\.jpg.*Frames: 3.*1 of the files", done.stderr, re.DOTALL)


def test_names_survive_every_output_in_a_c_locale_and_differ_from_unknown(tmp_path):
    names = ("unknown", "猫", 'a,b "c"')
    save_model(train(write_photos(tmp_path / "photos", names)).model, tmp_path / "model.nsvm")
    (tmp_path / "schwärze.jpg").write_bytes(jpeg_of(grey(0)))
    inputs = [*(f"photos/{name}/0.png" for name in names), "schwärze.jpg"]
    outputs = [
        "--json",
        "--csv",
        "log.csv",
        "--explain",
        "--save-doubtful",
        "doubts",
        "--unknown",
        0,
    ]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment["GPIOZERO_PIN_FACTORY"] = "mock"
    done = edge_nsvm("run", *inputs, *outputs, "--gpio", "猫=17", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert [line["label"] for line in lines(done)] == [*names, None]
    assert [line["source"] for line in lines(done)] == inputs
    with (tmp_path / "log.csv").open(encoding="utf-8", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [*names, ""]
    pictures = {path.name: read_image(path) for path in (tmp_path / "explained").iterdir()}
    assert set(pictures) == {f"{stem}.evidence.jpg" for stem in ("0", "0-2", "0-3", "schwärze")}
    assert "photos/猫/0.png: its heat map is named 0-2\n" in done.stderr
    assert pictures["0.evidence.jpg"].shape == photo(PATTERNS[0], 0).shape
    assert min(read_image(path).max() for path in (tmp_path / "doubts").iterdir()) == 0


def test_heat_maps_that_land_among_photos_are_warned_of(run, photos, tmp_path):
    arguments = "--explain", tmp_path, photos / "dots/0.png"
    run(*arguments)
    assert "holds photos" not in run(*arguments).stderr
    shutil.copy(photos / "dots/1.png", tmp_path)
    assert "holds photos" in run(*arguments).stderr


@pytest.mark.parametrize("gate", [[], ["--gate"]])
def test_a_video_gets_a_line_per_frame_and_debounced_changes(run, video, gate):
    records = lines(run(video, "--json", "--unknown", 0, *gate))
    assert [line["frame"] for line in records] == list(range(40))
    assert [line["label"] for line in records] == ["dots"] * 20 + ["stripes"] * 20
    assert [line["frame"] for line in records if line["changed"]] == [0, 33]
    assert any(line["gated"] for line in records) == bool(gate)


def test_by_default_a_second_of_darkness_does_not_end_a_state(run, tmp_path):
    dots, dark = [photo("dots", 0)], [grey(0, 160, 120)]
    clip = write_video(tmp_path / "clip.avi", dots + dark * 5 + dots * 5 + dark * 30, fps=5)
    records = lines(run(clip, "--json", "--unknown", 0, "--changes-only"))
    assert [(line["frame"], line["state"]) for line in records] in (
        [(0, "dots"), (frame, None)] for frame in (36, 37)
    )


def test_a_camera_is_gated_stops_after_its_frames_and_hides_its_password(run, camera):
    done = run("--camera", camera.url, "--frames", 5, "--json", "--unknown", 0)
    assert done.returncode == 0
    assert [(line["label"], line["gated"]) for line in lines(done)][:2] == [
        ("dots", False),
        ("dots", True),
    ]
    assert len(lines(done)) == 5
    assert "hunter2" not in done.stdout + done.stderr


def test_files_typed_replace_the_camera_of_a_config_file(run, photos, tmp_path):
    (tmp_path / "run.toml").write_text('camera = "absent.mp4"\njson = true')
    assert len(lines(run("--config", tmp_path / "run.toml", photos / "dots/0.png"))) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to classify"),
        (["--camera", "absent.mp4"], "absent.mp4: no such camera or video file"),
        (["--camera", __file__], "not a photo or a video"),
        (["a.jpg", "--kernels", "abacus"], "abacus"),
    ],
)
def test_a_run_that_cannot_start_says_why(run, arguments, cause):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize(("number", "stalled"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_ends_the_run_cleanly_even_on_a_stalled_camera(
    model_path, camera, number, stalled
):
    with watching(model_path, camera) as process:
        if stalled:
            camera.flowing.clear()
        process.send_signal(number)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 0
    assert errors.startswith("CPU time per frame: ")


@pytest.mark.parametrize("arguments", [[], ["--changes-only"]])
def test_a_closed_pipe_ends_the_run_cleanly(model_path, camera, arguments):
    with watching(model_path, camera, *arguments) as process:
        process.stdout.close()
        assert process.wait(60) == 0
        assert process.stderr.read().splitlines()[-1].startswith("Peak memory")


def test_a_closed_pipe_does_not_cut_a_csv_file_short(model_path, video, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "run", "-m", model_path, video, "--csv", tmp_path / "log.csv"]
    assert subprocess.run(command, stdout=writer).returncode == 0
    os.close(writer)
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 41


def test_a_service_reports_ready_and_the_broker_notices_when_it_is_killed(
    model_path, camera, tmp_path
):
    program("mosquitto")
    with (
        reserved_port() as port,
        closing(Broker(tmp_path, port)),
        closing(Listener(port)) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
    ):
        manager.bind(f"\0edge-nsvm-test-{port}")
        environment = os.environ | {"NOTIFY_SOCKET": f"@edge-nsvm-test-{port}"}
        arguments = ["--mqtt", f"127.0.0.1:{port}", "--name", "bin", "--changes-only"]
        with watching(model_path, camera, *arguments, env=environment):
            assert b"READY=1" in manager.recv(999)
            wait_for(lambda: listener.newest.get("edge-nsvm/bin/availability") == "online")
        wait_for(lambda: listener.newest["edge-nsvm/bin/availability"] == "offline")


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", [[], ["--camera"], ["--explain", "maps", "--save-doubtful", "doubts"]]
)
def test_a_budget_is_refused_at_once_with_one_that_then_holds(run, how, tmp_path):
    arguments = [*how, real_data("videos/bottle-detection.mp4"), "--frames", 30, "--memory-budget"]
    refused = run(*arguments, "20M", cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (1, "")
    least_mib = int(re.search(r"--memory-budget (\d+)M", refused.stderr)[1])
    done = run(*arguments, f"{least_mib}M", cwd=tmp_path)
    assert done.returncode == 0
    assert float(re.search(r"Peak memory: (\S+) MiB", done.stderr)[1]) <= least_mib


def test_heat_maps_of_300_classes_keep_to_the_budget(model_path, photos, tmp_path):
    model, of = load_model(model_path), np.arange(300) % 3
    parts = {
        name: getattr(model.head.machine, name)[..., of] for name in ("weights", "scales", "biases")
    }
    machine = replace(model.head.machine, **{name: part.copy() for name, part in parts.items()})
    many = replace(
        model,
        classes=tuple(map(str, range(300))),
        head=replace(model.head, machine=machine, looks=None),
        photo_counts=model.photo_counts + (0,) * 297,
    )
    save_model(many, tmp_path / "model.nsvm")
    arguments = "run", photos / "dots/0.png", "--explain", "maps", "--memory-budget"
    refused = edge_nsvm(*arguments, "20M", cwd=tmp_path)
    least_mib = int(re.search(r"--memory-budget (\d+)M", refused.stderr)[1])
    done = edge_nsvm(*arguments, f"{least_mib}M", cwd=tmp_path)
    assert float(re.search(r"Peak memory: (\S+) MiB", done.stderr)[1]) <= least_mib


def test_a_file_name_that_is_not_utf8_reaches_json_csv_and_heat_maps(model_path, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.jpg")
    path.write_bytes(jpeg_of(photo("dots", 0)))
    outputs = "--json", "--csv", "log.csv", "--explain", "maps"
    done = edge_nsvm("run", path, "-m", model_path, *outputs, cwd=tmp_path)
    assert json.loads(done.stdout)["source"] == str(path)
    assert "caf" in (tmp_path / "log.csv").read_text("utf-8")
    assert len(list((tmp_path / "maps").iterdir())) == 1
