import json
import re
import shutil
import threading
import time
from dataclasses import replace

import pytest

from edge_nsvm.benchmarks.bench import measure
from edge_nsvm.benchmarks.bench.energy import Battery
from edge_nsvm.benchmarks.bench.report import Figure, Run, merge, read_runs, to_json
from edge_nsvm.benchmarks.peers import MOBILENET_V1_025
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.power import open_energy, sampler
from tests.power.fakes import fake_vcgencmd, write_attributes, write_model
from tests.support import ROOT, edge_nsvm, real_data
from tests.web.pages import chromium

pytestmark = pytest.mark.slow

NAME = '猫 <b>"Pi"</b> | $x'
STAGES = {"total", "pyramid", "cells", "words", "histogram", "score", "decision"}


def found(run, metric, subject="model.nsvm"):
    return {f.part: f for f in run.figures if (f.metric, f.subject) == (metric, subject)}


@pytest.fixture(scope="module")
def benched(model_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    done = edge_nsvm(
        "bench", "-m", model_path, "--seconds", 0.05, "--name", NAME, "--json", cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


@pytest.fixture
def quick(model_path, monkeypatch):
    monkeypatch.setattr(measure, "launch", lambda subject, frame: (1.0, 1.0))
    monkeypatch.setattr(sampler, "PERIOD_S", 0.02)
    monkeypatch.setattr(sampler, "STALE_S", 60)
    return measure.Plan(model_path, seconds=0.2, battery=Battery(2, 10))


def test_one_command_measures_time_start_memory_and_energy(benched):
    folder, printed = benched
    assert json.loads(printed) == json.loads((folder / "bench.json").read_bytes())
    [run] = read_runs(folder / "bench.json")
    medians, slowest = found(run, "time_ms"), found(run, "time_p99_ms")
    assert set(medians) == STAGES
    assert all(0 < medians[stage].value <= slowest[stage].value for stage in STAGES)
    assert "1 thread" in found(run, "frames_per_s")
    assert found(run, "verdict_cpu_ms")["1 thread"].value > 0 and found(run, "verdict_energy_mj")
    assert found(run, "cold_start_ms")["median"].value > 0
    assert 20 < found(run, "peak_memory_mib")["1 thread"].value < 200
    energy = found(run, "energy_mj")
    assert energy["with idle power"].value > energy["without idle power"].value >= 0
    assert run.machine == NAME
    assert {"NumPy", "Kernels", "System", "Throttling after"} <= set(run.details)


def test_the_page_has_plots_needs_no_other_file_and_keeps_names_as_text(benched):
    page = (benched[0] / "bench.html").read_text("utf-8")
    assert "<svg" in page
    assert "猫 &lt;b&gt;&quot;Pi&quot;&lt;/b&gt; | $x" in page
    assert not re.search(r'<script|<link|src=|url\(|href="[^#]|<b>"Pi', page)


def test_measured_and_estimated_reports_merge_into_one_comparison(benched, tmp_path):
    reports = (benched[0] / "bench.json", ROOT / "docs/results/arm.json")
    done = edge_nsvm("bench", "--merge", *reports, cwd=tmp_path)
    assert read_runs(tmp_path / "comparison.json") == [r for p in reports for r in read_runs(p)]
    assert re.search(r"Zero 2 W .*balanced .*\d–\d.*estimated", done.stdout)
    assert re.search(r"猫.*\\\|.*model.nsvm .*measured", done.stdout)


def test_merging_drops_repeats_and_numbers_machines_of_one_name(tmp_path):
    paths = [tmp_path / f"{index}.json" for index in range(4)]
    for path, (name, ms) in zip(paths, [("a", 1), ("a", 1), ("a", 2), ("a (2)", 3)], strict=True):
        figure = Figure("time_ms", "m", "total", "measured", ms)
        path.write_text(to_json([Run(name, {}, (figure,), ())]), "utf-8-sig")
    assert [run.machine for run in merge(paths)] == ["a", "a (3)", "a (2)"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "format is 2"),
        ('"runs"', '"other"', "lacks 'runs'"),
        ('"value": 1.5', '"value": NaN', "not a number"),
        ('"value": 1.5', '"value": "1"', "not a number"),
        ('"value": 1.5', '"value": 1, "low": 0', "not a number"),
        ('"measured"', '"guessed"', "no guessed figure"),
        ('"machine": "a"', '"machine": 7', "7 is not text"),
        ("}]}", "", "Expecting"),
    ],
)
def test_a_damaged_report_is_refused_with_the_cause(tmp_path, old, new, cause):
    text = to_json([Run("a", {}, (Figure("time_ms", "m", "total", "measured", 1.5),), ())])
    (tmp_path / "a.json").write_text(text.replace(old, new))
    with pytest.raises(EdgeNsvmError, match=rf"a\.json: .*{cause}"):
        read_runs(tmp_path / "a.json")


def test_a_meter_gives_measured_energy_with_and_without_idle_power(quick, tmp_path, monkeypatch):
    def meter(watts):
        write_attributes(tmp_path, "hwmon/hwmon0", name="ina226", power1_input=int(watts * 1e6))

    def open_at_rest(root):
        meter(2)
        busy.clear()
        return open_energy(root)

    def classify(self, frame, real=Classifier.classify):
        if not busy.is_set():
            busy.set()
            meter(5)
            time.sleep(10 * sampler.PERIOD_S)
        return real(self, frame)

    busy = threading.Event()
    monkeypatch.setattr(measure, "open_energy", open_at_rest)
    monkeypatch.setattr(Classifier, "classify", classify)
    run = measure.measure(replace(quick, seconds=0.5), root=tmp_path)
    alone, whole = found(run, "energy_mj").values()
    assert (alone.basis, whole.basis) == ("measured", "measured")
    assert alone.value / whole.value == pytest.approx(3 / 5, rel=0.2)
    [hours] = found(run, "battery_hours").values()
    assert hours.basis == "estimated"
    assert hours.value == pytest.approx(10 / (2 + 2 * alone.value / 1e3), rel=0.2)


def test_a_board_reports_its_heat_and_throttling_and_estimates_energy(quick, tmp_path, monkeypatch):
    write_model(tmp_path, "Raspberry Pi 4 Model B Rev 1.4")
    write_attributes(tmp_path, "thermal/thermal_zone0", type="cpu-thermal", temp=61500)
    fake_vcgencmd(tmp_path, monkeypatch, 'test "$1" = get_throttled && echo throttled=0x50004')
    run = measure.measure(quick, root=tmp_path)
    assert run.machine == "Raspberry Pi 4 Model B Rev 1.4"
    assert found(run, "temperature_c", "all")["hottest"].value == 61.5
    assert run.details["Throttling after"] == "now: throttled; since boot: under-voltage, throttled"
    assert {figure.basis for figure in found(run, "energy_mj").values()} == {"estimated"}
    assert any("estimated:pi4, with idle power of 2.7 W" in note for note in run.notes)


def test_a_model_too_slow_for_the_rate_drains_the_battery_at_its_own():
    assert Battery(100, 12).hours(idle_watts=1, time_ms=500, work_mj=1000) == 4


def test_a_peer_is_measured_in_the_same_run(model_path, photos, tmp_path):
    pytest.importorskip("ai_edge_litert")
    peer = real_data(f"tflite/{MOBILENET_V1_025}")
    options = ("--peer", peer, "--photos", photos, "--seconds", 0.05, "-o", tmp_path / "pi.html")
    assert edge_nsvm("bench", "-m", model_path, *options).returncode == 0
    [run] = read_runs(tmp_path / "pi.json")
    metrics = [{f.metric for f in run.figures if f.subject == s} for s in (peer.name, "model.nsvm")]
    assert metrics[0] == metrics[1] != set()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-m", "absent.nsvm"], "absent.nsvm"),
        (["--peer", "absent.tflite"], "absent.tflite"),
        (["--photos", "."], "holds no photos"),
        (["-o", "absent/bench"], "no such folder"),
        (["--seconds", "nan"], "must be a number"),
        (["model.nsvm"], "given with -m"),
        (["--merge", "model.nsvm"], "model.nsvm: not a JSON report"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(model_path, tmp_path, arguments, cause):
    shutil.copy(model_path, tmp_path)
    done = edge_nsvm("bench", *arguments, cwd=tmp_path)
    assert done.returncode
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.nsvm"]


def test_a_stage_that_most_frames_skip_stays_within_the_total():
    stages = {"total": [1.0, 1.0, 21.0], "words": [1.0] * 3, "backbone": [20.0]}
    figures = list(measure._time_figures("m", stages, 1))
    for metric in ("time_ms", "time_p99_ms"):
        times = {figure.part: figure.value for figure in figures if figure.metric == metric}
        assert times["words"] + times["backbone"] == pytest.approx(times["total"])


def test_a_run_that_an_earlier_merge_numbered_or_repeated_appears_once(tmp_path):
    one, two = (Run("a", {}, (Figure("time_ms", "m", "total", "measured", t),), ()) for t in (1, 2))
    (tmp_path / "a.json").write_text(to_json([one, one, two]))
    (tmp_path / "merged.json").write_text(to_json(merge([tmp_path / "a.json"])))
    assert len(merge([tmp_path / "merged.json", tmp_path / "a.json"])) == 2


def test_the_page_fits_a_phone(benched):
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 360, "height": 700})
        tab.goto((benched[0] / "bench.html").as_uri())
        too_wide = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth).length"
        assert tab.locator("html, .wide").evaluate_all(too_wide) == 0


def test_a_merge_does_not_replace_one_of_its_reports(tmp_path):
    for name in "ab":
        run = Run(name, {}, (Figure("time_ms", "m", "total", "measured", 1),), ())
        (tmp_path / f"{name}.json").write_text(to_json([run]))
    done = edge_nsvm("bench", "--merge", "a.json", "b.json", "-o", "a", cwd=tmp_path)
    assert done.returncode == 1 and "it is the input a.json" in done.stderr
    assert [run.machine for run in read_runs(tmp_path / "a.json")] == ["a"]
    assert not (tmp_path / "a.html").exists()
