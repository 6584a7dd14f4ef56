"""`run --photos`: the page teaches while the outputs go on."""

import csv
import json
import os
from dataclasses import replace

import pytest

from edge_nsvm.models.file import load_model, save_model
from tests.support import edge_nsvm
from tests.web.pages import Scene, served, wait_for


def states(path):
    with path.open() as file:
        return [row["state"] for row in csv.DictReader(file)]


@pytest.mark.slow
def test_a_run_with_no_model_is_taught_and_its_outputs_take_each_new_model(tmp_path):
    log = tmp_path / "log.csv"
    flags = "--photos", "photos", "--csv", log, "--gpio", "stripes=17", "--view", "ignore"
    env = os.environ | {"GPIOZERO_PIN_FACTORY": "mock"}
    with (
        Scene("dots") as camera,
        served("run", "--camera", camera.url, *flags, cwd=tmp_path, env=env) as page,
    ):

        def teach(name):
            camera.pattern, sent = name, camera.sent
            wait_for(lambda: camera.sent > sent + 15)
            classes = page.post("/add-class", name=name)["classes"]
            for _ in range(8):
                page.post(f"/capture/{next(c['key'] for c in classes if c['name'] == name)}")

        teach("dots")
        teach("checks")
        assert states(log) == []
        assert page.train()["phase"] == "done"
        wait_for(lambda: states(log)[-1:] == ["checks"])
        assert "no class 'stripes'" in page.state()["zones"]["caution"]

        rows = len(states(log))
        teach("stripes")
        assert len(states(log)) > rows + 8
        assert page.train()["phase"] == "done"
        wait_for(lambda: states(log)[-1] == "stripes")
        assert page.state()["zones"]["caution"] == ""

        zone = {"name": "all", "corners": [[0, 0], [1, 0], [1, 1], [0, 1]]}
        page.post("/edit-zones", kind="zone", old="null", new=json.dumps([zone]))
        wait_for(lambda: ",all" in log.read_text())
    assert (tmp_path / "model.nsvm").exists() and (tmp_path / "photos" / "zones.toml").exists()


def test_the_page_of_a_run_sets_a_number_to_the_same_value_again(tmp_path, model_path):
    model, zones, log = load_model(model_path), tmp_path / "zones.toml", tmp_path / "log.csv"
    digits = tuple(map(str, range(len(model.classes))))
    save_model(replace(model, classes=digits), tmp_path / "digits.nsvm")
    zones.write_text(
        '[[zone]]\nname = "a"\ncrop = [0, 0, 1, 1]\n[[number]]\nname = "n"\nzones = ["a"]\nset = 8'
    )
    kept = {"format": 1, "number": {"n": {"value": 9, "format": [1, 0], "set": 8}}}
    (tmp_path / "zones.readings.json").write_text(json.dumps(kept))
    flags = "-m", "digits.nsvm", "--zones", zones, "--photos", "photos", "--csv", log

    def values():
        return {row.get("value") for row in csv.DictReader(log.read_text().splitlines())}

    with (
        Scene("dots") as camera,
        served("run", "--camera", camera.url, *flags, cwd=tmp_path) as page,
    ):
        wait_for(lambda: log.exists() and "9" in values())
        assert "8" not in values()
        table = {"name": "n", "zones": ["a"], "set": 8}
        page.post("/edit-zones", kind="number", old='"n"', new=json.dumps([table]))
        wait_for(lambda: "8" in values())


def test_a_page_for_watching_takes_no_change(tmp_path, model_path):
    with (
        Scene("dots") as camera,
        served("run", "-m", model_path, "--camera", camera.url, cwd=tmp_path) as page,
    ):
        for path in ("train", "add-class", "accept-view", "edit-zones", "capture/x", "timeline"):
            assert page.ask(f"/{path}", b"name=x")[0] == 404
    assert not list(tmp_path.iterdir())


def test_photos_without_a_page_are_refused_before_any_folder_is_made(tmp_path):
    done = edge_nsvm("run", "--camera", "--photos", "photos", cwd=tmp_path)
    assert done.returncode and "--photos needs" in done.stderr
    assert not list(tmp_path.iterdir())
