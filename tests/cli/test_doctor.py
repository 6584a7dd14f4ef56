import json
import os
import shutil
import sys

import cv2
import pytest

from edge_nsvm.cli import diagnosis as doctor
from edge_nsvm.common.boards import BOARDS
from tests.power.fakes import fake_vcgencmd, make_root_only, write_attributes, write_model
from tests.support import edge_nsvm, photo

NAMES = ["numpy", "kernels", "camera", "meter", "throttling", "memory"]


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "camera.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, (160, 120))
    for seed in range(5):
        writer.write(photo("dots", seed))
    writer.release()
    return path


def test_a_sound_machine_passes_every_check(video):
    done = edge_nsvm("doctor", "--json", "--camera", video)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (0, True)
    assert [check["name"] for check in report["checks"]] == NAMES
    assert "160×120" in report["checks"][2]["finding"]
    assert all(check["fix"] for check in report["checks"] if check["status"] != "ok")


def test_a_broken_opencv_is_diagnosed_and_the_other_checks_still_run(tmp_path, video):
    (tmp_path / "cv2.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = edge_nsvm("doctor", "--camera", video, env={**os.environ, "PYTHONPATH": path})
    assert done.returncode == 1
    assert "cv2 does not load" in done.stdout
    assert "Fix: Run: pip install --upgrade" in done.stdout
    assert "MiB available" in done.stdout


@pytest.mark.parametrize(
    ("source", "finding"),
    [
        ("raise ValueError('numpy.dtype size changed')", "numpy.dtype size changed"),
        ("import os; os.kill(os.getpid(), 9)", "crashes"),
    ],
)
def test_picamera2s_clash_with_numpy_has_its_fix(tmp_path, monkeypatch, source, finding):
    (tmp_path / "simplejpeg.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    check = doctor.check_numpy()
    assert check.status == "error"
    assert finding in check.finding
    assert "--no-deps simplejpeg" in check.fix


@pytest.mark.parametrize(
    ("packages", "fix"),
    [
        ({"numpy": "2.2", "tflite-runtime": "2.14"}, "pip install ai-edge-litert"),
        ({"numpy": "1.24", "tflite-runtime": "2.14"}, None),
        ({"opencv-python": "4.9", "opencv-python-headless": "4.9"}, "pip uninstall opencv-python"),
    ],
)
def test_packages_that_cannot_work_together_are_named(monkeypatch, tmp_path, packages, fix):
    for name, version in packages.items():
        (record := tmp_path / f"{name.replace('-', '_')}-{version}.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(sys, "executable", shutil.which("true"))  # Every import succeeds.
    check = doctor.check_numpy()
    assert fix in check.fix if fix else check.status == "ok"


@pytest.mark.parametrize(
    ("available", "forced", "board", "status", "fix"),
    [
        (("neondot", "neon", "c"), "", "pi5", "ok", ""),
        (("neon", "c"), "", "pi5", "warning", "64-bit"),
        (("neon", "c"), "c", "pi4", "warning", "Unset"),
        (("neon", "c"), "avx2", "pi4", "error", "Unset"),
        (("c",), "", None, "warning", "--profile fast"),
    ],
)
def test_slower_kernels_than_need_be_are_named(monkeypatch, available, forced, board, status, fix):
    monkeypatch.setattr("edge_nsvm.engine.kernels.available_kernels", lambda: available)
    monkeypatch.setenv("EDGE_NSVM_KERNELS", forced)
    check = doctor.check_kernels(BOARDS.get(board))
    assert check.status == status
    assert fix in (check.fix or "")


def test_a_named_camera_that_is_missing_is_an_error(tmp_path):
    check = doctor.check_camera(str(tmp_path / "video9"))
    assert check.status == "error"
    assert "video9" in check.finding


def test_the_meter_check_follows_what_is_present(tmp_path, monkeypatch):
    write_model(tmp_path, "Raspberry Pi 4 Model B")
    assert "estimated:pi4" in doctor.check_meter(tmp_path).finding
    write_attributes(tmp_path, "powercap/intel-rapl:0", name="package-0", energy_uj=1)
    make_root_only(monkeypatch, "energy_uj")
    assert "chmod" in doctor.check_meter(tmp_path).fix
    write_attributes(tmp_path, "hwmon/hwmon3", name="ina219", power1_input=3_250_000)
    assert "ina219 reads 3.25 W" in doctor.check_meter(tmp_path).finding


@pytest.mark.parametrize(
    ("bits", "degrees", "fix"),
    [
        ("0x0", 50, None),
        ("0x50000", 50, "power supply"),
        ("0x60002", 70, "fan"),
        ("0x0", 83, "fan"),
    ],
)
def test_throttling_gets_the_fix_for_its_cause(tmp_path, monkeypatch, bits, degrees, fix):
    fake_vcgencmd(tmp_path, monkeypatch, f"echo throttled={bits}")
    write_attributes(tmp_path, "thermal/thermal_zone0", type="cpu-thermal", temp=1000 * degrees)
    check = doctor.check_throttling(tmp_path)
    assert f"{degrees} °C" in check.finding
    assert fix in check.fix if fix else check.status == "ok"


@pytest.mark.parametrize(("mib", "status"), [(60, "warning"), (300, "ok")])
def test_little_free_memory_is_a_warning(tmp_path, mib, status):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text(f"MemTotal:  437248 kB\nMemAvailable:  {mib << 10} kB\n")
    check = doctor.check_memory(tmp_path)
    assert (check.status, check.finding) == (status, f"{mib} of 427 MiB available")
