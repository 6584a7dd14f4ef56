"""The worked examples of docs/readings.md: its files and commands as written, on drawn scenes."""

import json
import re
import shlex
import shutil
from itertools import groupby, islice

import cv2
import numpy as np
import pytest

from edge_nsvm.benchmarks.readings import belt, write_marked
from tests.live.fakes import write_video
from tests.support import ROOT, edge_nsvm

pytestmark = pytest.mark.slow


def example(heading, zones_path):
    """Writes the section's zones file, and gives its commands."""
    section = (ROOT / "docs/readings.md").read_text("utf-8").split(f"## {heading}\n")[1]
    toml, shell = (re.search(rf"```{kind}\n(.*?)```", section, re.S)[1] for kind in ("toml", "sh"))
    zones_path.write_text(toml, "utf-8")
    return [shlex.split(line)[1:] for line in shell.splitlines()]


def succeed(command, folder):
    done = edge_nsvm(*command, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def dial(value, random):
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8), (240, 160))
    image[48:112, 48:192] = 230
    for place, digit in enumerate(str(value)):
        at = 52 + 48 * place + random.integers(3), 99 + random.integers(3)
        cv2.putText(image, digit, at, cv2.FONT_HERSHEY_SIMPLEX, 1.8, (20, 20, 20), 4)
    return (image + random.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)


def test_a_meter(tmp_path):
    cut, train, run = example("A meter", tmp_path / "meter.toml")
    random, values = np.random.default_rng(0), range(385, 424)
    write_video(tmp_path / "meter.avi", [dial(v, random) for v in values for _ in range(5)], 10)
    succeed(cut, tmp_path)
    for path in (tmp_path / "cuts/d3").iterdir():
        folder = tmp_path / "digits" / str(values[int(path.stem.split("-")[1]) // 5] % 10)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(path, folder)
    succeed(train, tmp_path)
    lines = [json.loads(line) for line in succeed(run, tmp_path).splitlines()]
    read = [value for value, _ in groupby(line["value"] for line in lines if "number" in line)]
    assert read == [None, *(value / 10 for value in values)]


def test_a_doorway_and_its_totals_from_one_camera_run_to_the_next(tmp_path):
    train, run = example("A doorway", tmp_path / "door.toml")
    write_marked(tmp_path / "people", "person", islice(belt(20, 37, 0), 5, 20))
    frames = [image for image, _ in belt(12, 10, 1)]
    write_video(tmp_path / "door.avi", frames + frames[-1:] * 20, 10)
    succeed(train, tmp_path)
    lines = [json.loads(line) for line in succeed(run, tmp_path).splitlines()]
    assert lines[-2]["crossings"] == {"person": {"in": 12, "out": 0}}
    assert lines[-2]["video_time_s"] == lines[-2]["frame"] / 10
    assert [line["on"] for line in lines if "alert" in line and line["changed"]] == [True, False]
    assert not list(tmp_path.glob("*.json"))

    succeed([*run, "--keep", "door.readings.json"], tmp_path)
    watched = succeed(["run", "--camera", *run[1:], "--frames", 1], tmp_path)
    assert json.loads(watched.splitlines()[1])["crossings"] == lines[-2]["crossings"]
