"""`--threshold`, in `run` and in `evaluate`."""

import json
import unicodedata
from dataclasses import replace
from types import SimpleNamespace

import cv2
import pytest
from click.testing import CliRunner

from edge_nsvm import Classifier, EdgeNsvmError, load_model, save_model
from edge_nsvm.cli.run import check_config, run
from edge_nsvm.devices import self_test
from edge_nsvm.inference.thresholds import parse_thresholds
from edge_nsvm.live import Debounce, Loop
from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.training.evaluation.command import evaluate
from edge_nsvm.training.evaluation.findings import Findings
from edge_nsvm.training.evaluation.text import to_text
from edge_nsvm.training.evaluation.trade_off import trade_off_table, trade_offs
from edge_nsvm.zones import Zone, write_zones
from tests import heads
from tests.live.fakes import Recorder, Script
from tests.support import photo, write_photos


def invoke(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


def in_use(figures, name):
    (point,) = (each for each in figures["trade_off"][name] if each["in_use"])
    return point


def test_a_class_may_hold_an_equals_sign_and_the_later_threshold_counts():
    assert parse_thresholds(["a=b = .5", "c=1", "c=0"]) == {"a=b": 0.5, "c": 0}


@pytest.mark.parametrize("text", ["0.9", "=0.9", "a", "a=", "a=90", "a=90%", "a=0,9", "a=nan"])
def test_a_bad_threshold_is_named_before_anything_is_opened(text, tmp_path):
    with pytest.raises(EdgeNsvmError, match=f"from 0 to 1, such as open=0.9, not '{text}'"):
        Settings(tmp_path / "none.nsvm", thresholds=(text,))


@pytest.mark.parametrize("value", ['"a b=0.9"', '["a b=0.9"]', '{ "a b" = 0.9 }'])
def test_a_file_of_options_takes_a_text_a_list_or_a_table(value, tmp_path):
    (tmp_path / "run.toml").write_text(f"threshold = {value}")
    assert check_config(tmp_path / "run.toml").thresholds == ("a b=0.9",)


def test_each_zones_model_takes_the_thresholds_of_its_own_classes(tmp_path, model_path):
    decomposed = unicodedata.normalize("NFD", "geöffnet")
    save_model(replace(load_model(model_path), classes=(decomposed, "dots", "zu")), tmp_path / "b")
    a, b = (Zone.from_crop(name, (0, 0, 0.5, 0.5)) for name in "ab")
    write_zones([a, replace(b, model=tmp_path / "b")], tmp_path / "zones.toml")
    settings = Settings(
        model_path, zones=tmp_path / "zones.toml", thresholds=("geöffnet=0.8", "dots=0.9")
    )
    found = [each.thresholds for each in Models(settings).classifiers]
    assert found == [{"dots": 0.9}, {decomposed: 0.8, "dots": 0.9}]
    with pytest.raises(EdgeNsvmError, match="no class 'spots', only: checks, dots, stripes, ge"):
        Models(replace(settings, thresholds=("spots=0.5",)))


def test_a_bundles_self_test_refuses_a_class_that_the_model_lacks(tmp_path, model_path):
    (tmp_path / "run.toml").write_text('camera = true\nthreshold = ["spots=0.9"]')
    with pytest.raises(EdgeNsvmError, match=r"run\.toml: .* no class 'spots'"):
        self_test._check_service(
            tmp_path / "run.toml", check_config(tmp_path / "run.toml"), Models(Settings(model_path))
        )


def test_a_short_doubt_keeps_the_state_and_a_long_one_makes_it_unknown(model_path):
    sure, doubted = photo("checks", 100), photo("dots", 100)
    frames, recorder = [sure, doubted, doubted, *[sure] * 3, *[doubted] * 12], Recorder()
    with Classifier(model_path, thresholds={"dots": 1}) as classifier:
        Loop(Script(frames), classifier, [recorder], debounce=Debounce(0.05, 0.95)).run()
    changes = [(each.frame, each.state.label) for each in recorder.records if each.changed]
    assert changes == [(0, "checks"), (16, None)]


def test_the_console_gives_the_threshold_as_the_reason(tmp_path, model_path):
    cv2.imwrite(str(tmp_path / "a.png"), photo("dots", 100))
    line = invoke(run, tmp_path / "a.png", "-m", model_path, "--threshold", "dots=1")
    assert "? (unknown; dots is under its threshold of 1)" in line


def test_the_trade_off_counts_what_reaches_each_threshold():
    answers = [("<a>", 0.95, True), ("<a>", 0.85, False), ("<a>", 0.6, True), ("b", 0.5, False)]
    found = trade_offs(answers, {"<a>": 4, "b": 0}, {"<a>": 0.85})
    findings = Findings(SimpleNamespace(skipped=[]), [("", "", "")], [trade_off_table(found)])
    assert [" ".join(row.split()) for row in to_text(findings).splitlines()[-3:]] == [
        "Class 0 0.5 0.6 0.7 0.8 0.85 0.9 0.95 0.99",
        "<a> 66/50 66/50 66/50 50/25 50/25 [50/25] 100/25 100/25 -/0",
        "b 0/- 0/- -/- -/- -/- -/- -/- -/- -/-",
    ]


def test_evaluate_foretells_what_run_does_with_a_threshold(tmp_path, model_path):
    data = write_photos(tmp_path / "test", count=5, first_seed=100)
    given = [data / "dots", "-m", model_path, "--json"]
    plain = [json.loads(line) for line in invoke(run, *given).splitlines()]
    least = sorted(each["confidence"] for each in plain)
    option = ["--threshold", f"dots={(least[1] + least[2]) / 2}"]
    labels = [json.loads(line)["label"] for line in invoke(run, *given, *option).splitlines()]
    before, after = (
        json.loads(invoke(evaluate, data, *given[1:], *extra)) for extra in ([], option)
    )
    recall, full = in_use(after, "dots")["recall"], in_use(before, "dots")["recall"]
    assert recall == labels.count("dots") / 5 < full == after["trade_off"]["dots"][0]["recall"]
    assert after["withheld_share"] == pytest.approx((full - recall) / 3)
    assert after["accuracy"] == before["accuracy"]
    text = invoke(evaluate, data, "-m", model_path, *option, "--report", tmp_path / "a.html")
    assert f"[100/{100 * recall:.0f}]" in text
    assert f">100/{100 * recall:.0f}</td>" in (tmp_path / "a.html").read_text()


def test_a_locating_model_drops_objects_under_their_threshold(tmp_path):
    save_model(heads.locating_model(), model := tmp_path / "model.nsvm")
    test = heads.write_trays(tmp_path / "test", [103, 104])
    found = json.loads(invoke(evaluate, test, "-m", model, "--json", "--threshold", "bean=1"))
    assert found["per_class"]["bean"]["recall"] == in_use(found, "bean")["recall"] == 0
    assert found["trade_off"]["bean"][0]["recall"] == found["per_class"]["berry"]["recall"] == 1
    with pytest.raises(EdgeNsvmError, match="no class 'nothing'"):
        Classifier(model, thresholds={"nothing": 0.5})


def test_an_anomaly_models_rates_follow_its_threshold(tmp_path):
    save_model(heads.anomaly_model(), model := tmp_path / "model.nsvm")
    heads.write_washers(tmp_path / "test/good", range(50, 52))
    heads.write_washers(tmp_path / "test/bad", range(60, 62), scratched=True)
    found = json.loads(
        invoke(evaluate, tmp_path / "test", "-m", model, "--json", "--threshold", "anomalous=1")
    )
    assert found["detection_rate"] == in_use(found, "anomalous")["recall"] == 0
    assert found["trade_off"]["anomalous"][0]["recall"] == 1
