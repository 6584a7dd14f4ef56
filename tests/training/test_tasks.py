"""`train --task`, and the other commands on the models that it makes."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from edge_nsvm import EdgeNsvmError, save_model, training
from edge_nsvm.cli.info import info
from edge_nsvm.export.tflite.convert import tflite_bytes
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.commands import train
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.evaluation.command import evaluate
from edge_nsvm.training.tasks.classify.evaluation.small_differences import on_small_differences
from tests import heads


def invoke(command, *arguments, status=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else result.stdout


def test_a_locating_model_is_described_and_evaluated(tmp_path):
    model, report = tmp_path / "model.nsvm", tmp_path / "report.html"
    save_model(heads.locating_model(), model)
    assert json.loads(invoke(info, model, "--json"))["thresholds"].keys() == {"bean", "berry"}
    assert "locate" in invoke(info, model)

    test = heads.write_trays(tmp_path / "test", [102, 103, 104])
    # One photo's two objects go unmarked, and the empty one gets a mark on nothing.
    (test / "103.json").rename(test / "102.json")
    found = json.loads(invoke(evaluate, test, "-m", model, "--json", "--report", report))
    assert (found["objects"], found["found"], found["right"]) == (6, 6, 4)
    assert found["f1"] == found["precision"] == found["recall"] == pytest.approx(2 / 3)
    assert (found["count_error"], found["count_bias"]) == (pytest.approx(4 / 3), 0)
    assert (found["empty_photos"], found["empty_photos_with_finds"]) == (1, 1)
    assert report.read_text().count("<img") == 2
    assert "Missed: 1 bean, 1 berry" in report.read_text()
    assert "Count error" in invoke(evaluate, test, "-m", model)


def test_an_anomaly_model_is_trained_and_evaluated_on_mvtecs_layout(tmp_path):
    model, report, data = tmp_path / "model.nsvm", tmp_path / "report.html", tmp_path / "washers"
    heads.write_washers(data / "train/good", range(24))
    heads.write_washers(data / "test/good", range(50, 56))
    heads.write_washers(data / "test/<i>", range(60, 63), scratched=True)
    (data / "ground_truth/<i>").mkdir(parents=True)
    mask = cv2.line(np.zeros((112, 112), np.uint8), (78, 40), (88, 70), 255, 4)
    for seed in range(60, 63):
        cv2.imwrite(str(data / f"ground_truth/<i>/{seed}_mask.png"), mask)
    with heads.short_training():
        said = invoke(train, data, "--task", "anomaly", "--false-alarms", "5%", "-o", model)
    assert "24 good photos" in said and "set for 5% false alarms" in invoke(info, model)
    found = json.loads(invoke(evaluate, data, "-m", model, "--json", "--report", report))
    assert found["image_auroc"] == found["detection_rate"] == 1
    assert 0.9 < found["pixel_auroc"] < 1 and found["false_alarm_rate"] < 0.2
    assert "&lt;i&gt;" in report.read_text() and "<i>" not in report.read_text()


def test_an_inspection_report_tells_photos_and_folders_apart_and_shows_masks(tmp_path):
    heads.write_washers(tmp_path / "test/good", range(50, 52))
    for kind in ("dent/monday", "scratch/monday"):
        heads.write_washers(tmp_path / "test" / kind, [60])
    (tmp_path / "test/good/broken.png").write_bytes(b"\x89PNG")
    report = tmp_path / "report.html"
    found = training.evaluate(tmp_path, heads.anomaly_model(), report=report)
    assert found.summary.per_folder.keys() == {"good", "dent/monday", "scratch/monday"}
    for text in ("dent/monday/60.png", "scratch/monday/60.png", "good/broken.png"):
        assert text in report.read_text()

    mask = cv2.circle(np.zeros((112, 112), np.uint8), (56, 56), 20, 255, -1)
    for kind in ("dent", "scratch"):
        (folder := tmp_path / "ground_truth" / kind / "monday").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / "60_mask.png"), mask)
    missed = training.evaluate(tmp_path, heads.anomaly_model()).galleries[1].figures[0]
    photo = cv2.imread(str(missed.path))
    assert tuple(missed.draw(photo, photo.copy())[0][56, 36]) == (255, 110, 0)


@pytest.mark.parametrize(
    "options",
    [
        ("--task", "locate", "--false-alarms", 0.1),
        ("--task", "anomaly", "--any-angle"),
        ("--size", 99),
    ],
)
def test_an_option_of_another_task_is_refused(tmp_path, options):
    assert "is for --task" in invoke(train, tmp_path, *options, status=2)


def test_tflite_refuses_a_head_with_the_reason():
    with pytest.raises(EdgeNsvmError, match="--task locate cannot be exported to TFLite"):
        tflite_bytes(heads.locating_model())


def test_confused_classes_get_the_hint_only_where_they_look_alike(tmp_path):
    heads.write_washers(tmp_path / "good", range(6))
    heads.write_washers(tmp_path / "scratched", range(6), scratched=True)
    heads.write_trays(tmp_path / "trays", range(6))
    dataset = read_classes(tmp_path, "train")

    def hint(confusion):
        return "".join(on_small_differences(dataset, confusion, View()))

    assert "--task locate" in hint([[6, 0, 0], [4, 2, 0], [0, 0, 6]])
    assert not hint([[6, 0, 0], [0, 2, 4], [0, 0, 6]])
    assert not hint(6 * np.eye(3))
    for path in dataset.paths:
        cv2.imwrite(
            str(path), cv2.resize(cv2.imread(str(path)), (48, 48), None, 0, 0, cv2.INTER_AREA)
        )
    assert not hint([[6, 0, 0], [4, 2, 0], [0, 0, 6]])
