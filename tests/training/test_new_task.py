"""A task is one package and one row of the table."""

import json
import subprocess
import sys

import cv2
import numpy as np

from tests.support import ROOT, photo

WITH_THE_ROW = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from edge_nsvm.models.tasks import TASKS, Row
TASKS["roughness"] = Row("tests.training.toy_task:Gauge", "tests.training.toy_task")
from edge_nsvm.cli import main
main()
"""


def test_a_fourth_task_is_trained_described_evaluated_and_run(tmp_path):
    def command(line):
        arguments = [sys.executable, "-c", WITH_THE_ROW, *line.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name, blur in (("smooth", 6), ("rough", 0.1)):
        (folder := tmp_path / "photos" / name).mkdir(parents=True)
        for seed in range(3):
            pixels = cv2.GaussianBlur(photo("checks", seed).astype(np.float32), (0, 0), blur)
            cv2.imwrite(str(folder / f"{seed}.png"), pixels.astype(np.uint8))

    assert "The margin is 2." in command("train photos --task roughness --margin 2")
    assert json.loads(command("info --json"))["task"] == "roughness"
    assert json.loads(command("evaluate photos --json --report report.html"))["right"] == 6
    assert "<b>6</b>" in (tmp_path / "report.html").read_text("utf-8")
    lines = command("run photos --json --csv log.csv").splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["rough"] * 3 + ["smooth"] * 3
    assert (tmp_path / "log.csv").read_text("utf-8").count("\n") == 7
