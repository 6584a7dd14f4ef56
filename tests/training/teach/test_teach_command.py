import json
import os
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.models.file import load_model
from edge_nsvm.outputs.pictures import jpeg
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.teach.routes import MAX_UPLOAD_BYTES
from edge_nsvm.zones import Zone, write_zones
from tests.backbone.networks import network
from tests.live.fakes import grey, jpeg_of, write_video
from tests.support import edge_nsvm, write_photos
from tests.web.pages import PASSWORD, Scene, served, wait_for


def limit_files(server, size_bytes):
    """Past the limit a write fails part way, as on a full disk."""
    limits = size_bytes, resource.RLIM_INFINITY
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)


def test_a_kill_during_capture_and_training_loses_no_photo_and_no_model(teach, tmp_path):
    counts = []

    def capture(key):
        with suppress(OSError, HTTPException):
            while True:
                counts.append(server.post(f"/capture/{key}")["classes"][0]["count"])

    with served(*teach) as server:
        holder = threading.Thread(target=capture, args=(server.state()["classes"][0]["key"],))
        holder.start()
        wait_for(lambda: len(counts) >= 3)
        assert server.post("/train")["training"]["phase"] == "running"
        wait_for(lambda: server.state()["training"]["message"] != "Starting")
        server.process.kill()
        holder.join()
    saved = list_images(tmp_path / "photos" / "checks")
    assert len(saved) >= counts[-1] >= 11
    assert all(read_image(path).shape == (120, 160, 3) for path in saved)
    assert load_model(tmp_path / "model.nsvm").classes == ("checks", "dots", "stripes")


@pytest.mark.slow
@pytest.mark.parametrize("request_path", ["/capture/{key}", "/train"])
def test_dying_half_way_through_a_file_leaves_the_saved_ones_whole(
    teach, tmp_path, model_path, request_path
):
    # With SIGXFSZ's own action back, which Python turns off, the kernel kills it in mid-write.
    (tmp_path / "sitecustomize.py").write_text(
        "import resource, signal\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    env = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    env["EDGE_NSVM_CACHE"] = os.devnull  # Or the training would die first, in its cache.
    before = list_images(tmp_path / "photos")
    with served(*teach, env=env) as server:
        key = server.state()["classes"][0]["key"]
        limit_files(server, 1000)
        with suppress(OSError, HTTPException):
            server.post(request_path.format(key=key))
        assert server.process.wait(90) < 0
    assert [draft.stat().st_size for draft in tmp_path.rglob(".*.part")] == [1000]
    assert list_images(tmp_path / "photos") == before
    assert (tmp_path / "model.nsvm").read_bytes() == model_path.read_bytes()


@pytest.mark.slow
def test_a_full_disk_is_reported_loses_nothing_and_is_outlived(teach, tmp_path, model_path):
    before = list_images(tmp_path / "photos")
    with served(*teach, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}) as server:
        capture = f"/capture/{server.state()['classes'][1]['key']}"
        limit_files(server, 1000)
        with pytest.raises(EdgeNsvmError, match="cannot write"):
            server.post(capture)
        assert ".nsvm: cannot write" in server.train()["message"]
        assert list_images(tmp_path / "photos") == before
        assert (tmp_path / "model.nsvm").read_bytes() == model_path.read_bytes()
        assert wait_for(lambda: server.frame()[0].get("result"))["nearest"] == "dots"
        limit_files(server, resource.RLIM_INFINITY)
        assert server.post(capture)["classes"][1]["count"] == 9
    assert not list(tmp_path.rglob("*.part"))


def test_bad_requests_change_nothing(teach, tmp_path, model_path):
    with served(*teach) as server:
        before = server.state()
        key = before["classes"][0]["key"]
        too_long = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
        refusal = server.ask(f"/upload/{key}?name=big.jpg", b"", **too_long)
        assert refusal == (400, b"big.jpg: over the limit of 50 MB a photo")
        for path, body in {
            "/view": b"crop=0,0,nan,1&rotation=0&flip=false",
            "/add-class": b"name=../up",
            "/delete": f"shelf={key}&photos=../../model.nsvm".encode(),
            "/rename-class": b"\xff",
            "/undo": b"",
            "/other": b"",
        }.items():
            status, answer = server.ask(path, body)
            assert status == 400 and b"Error" not in answer
        assert server.ask(f"/photos/{key}/..%2F..%2Fmodel.nsvm")[0] == 400
        assert server.state() == before

        server.post("/add-class", name="bare")
        assert "'bare' is empty" in server.train()["message"]
        assert server.post("/undo")["training"]["phase"] == "idle"
    assert server.process.returncode == 0
    assert (tmp_path / "model.nsvm").read_bytes() == model_path.read_bytes()


def test_the_camera_is_open_only_while_someone_watches(tmp_path):
    with (
        Scene("dots") as camera,
        served("teach", "photos", "--camera", camera.url, cwd=tmp_path) as server,
    ):

        def sockets():
            with suppress(FileNotFoundError):
                links = Path(f"/proc/{server.process.pid}/fd").iterdir()
                return sum(str(link.readlink()).startswith("socket") for link in links)

        idle = wait_for(sockets)
        assert server.state()["model"] is None
        assert camera.sent == 0
        wait_for(lambda: server.frame()[1])
        assert sockets() != idle
        wait_for(lambda: sockets() == idle)
        wait_for(lambda: server.frame()[1])


def test_uploads_need_no_camera_and_its_fault_shows_no_password(tmp_path):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with Scene("dots") as camera:
        camera.login = "admin:another"
        with served("teach", "photos", "--camera", camera.url, cwd=tmp_path, env=env) as server:
            fault = wait_for(lambda: server.frame()[0]["fault"])
            key = server.post("/add-class", name="猫")["classes"][0]["key"]
            assert server.ask(f"/upload/{key}?name=%C3%A4.jpg", jpeg_of(grey(9)))[0] == 200
            assert server.state()["classes"][0]["name"] == "猫"
    assert "access is refused" in fault
    assert PASSWORD not in fault + server.log
    assert len(list(tmp_path.glob("photos/猫/ä.jpg"))) == 1


@pytest.mark.slow
def test_train_takes_in_all_the_footage_whatever_the_cap(teach, tmp_path):
    write_photos(tmp_path / "footage", count=4, first_seed=100)
    (tmp_path / "net.tflite").write_bytes(network())
    flags = "--unlabelled", "footage", "--teacher", "net.tflite", "--disk-cap", "0"
    env = os.environ | {"EDGE_NSVM_CACHE": str(tmp_path / "cache")}
    with served(*teach, *flags, cwd=tmp_path, env=env) as server:
        assert server.train()["phase"] == "done"
        assert "of 12 varied unlabelled pictures" in str(server.state())
    assert len(list_images(tmp_path / "footage")) == 12


def test_a_damaged_model_is_named_and_left_alone(tmp_path):
    (tmp_path / "model.nsvm").write_bytes(b"notes")
    done = edge_nsvm("teach", "photos", "--web", "0", cwd=tmp_path, timeout=90)
    assert done.returncode and "model.nsvm" in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"notes"]


def test_the_watch_page_loads_nothing_of_training():
    code = "import sys, edge_nsvm.web.page; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "aiohttp" in loaded and "edge_nsvm.training" not in loaded


@pytest.mark.slow
def test_memory_stays_level_over_trainings_and_no_worker_outlives_the_page(teach):
    with served(*teach) as server:
        process, resident = Path(f"/proc/{server.process.pid}"), []
        for _ in range(3):
            assert server.train()["phase"] == "done"
            resident.append(wait_for(lambda: server.frame()[0].get("memory_mib")))
        server.ask("/state?tab=1")
        (worker,) = "".join(path.read_text() for path in process.glob("task/*/children")).split()
        server.process.kill()
    assert max(resident[1:]) - resident[1] < 10
    status = Path(f"/proc/{worker}/status")
    wait_for(lambda: not status.exists() or "zombie" in status.read_text())


def test_the_picture_that_was_shown_is_stored_and_a_save_sent_twice_counts_once(teach, tmp_path):
    write_zones([Zone.from_crop("all", (0, 0, 1, 1))], tmp_path / "photos" / "zones.toml")
    with served(*teach) as server:
        key, before = server.state()["classes"][0]["key"], set(list_images(tmp_path / "photos"))
        wait_for(lambda: server.frame()[1])
        report, shown = wait_for(lambda: (frame := server.frame("?tab=1"))[1] and frame)
        for _ in range(3):
            server.frame(f"?tab=1&shown={report['shown']}")
        server.post(f"/capture/{key}?tab=1&shown={report['shown']}")
        (stored,) = set(list_images(tmp_path / "photos")) - before
        assert jpeg(read_image(stored)) == shown

        still = json.loads(server.ask("/still", b"")[1].partition(b"\n")[0])["still"]
        for _ in range(2):
            state = server.post("/mark", still=still, marks=json.dumps([[key, "all"]]))
        assert state["classes"][0]["count"] == 10
        assert "--camera " + str(teach[-1]) in state["run_command"]


def test_questions_are_asked_where_a_class_holds_only_a_clip(teach, tmp_path):
    (tmp_path / "photos" / "wall").mkdir()
    write_video(tmp_path / "photos" / "wall" / "clip.avi", [grey(90, 160, 120)] * 3)
    (tmp_path / "footage").mkdir()
    (tmp_path / "footage" / "new.jpg").write_bytes(jpeg_of(grey(91, 160, 120)))
    with served(*teach, "--unlabelled", tmp_path / "footage") as server:
        ((question,),) = server.post("/questions")
        assert question["likely"] == server.state()["classes"][-1]["key"]


def test_a_mistyped_teacher_is_refused_before_any_folder_is_made(tmp_path):
    done = edge_nsvm("teach", "photos", "--teacher", "nte.tflite", cwd=tmp_path, timeout=90)
    assert done.returncode and "nte.tflite" in done.stderr
    assert not list(tmp_path.iterdir())
