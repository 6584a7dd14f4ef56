"""Changed files are taken over by a run that goes on."""

import os
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest

from edge_nsvm import load_model, save_model
from edge_nsvm.cameras import Frame
from edge_nsvm.common.memory import MIB, peak_bytes
from edge_nsvm.live.job import Settings, run_job
from edge_nsvm.zones import write_zones
from tests.live.fakes import Recorder, bays
from tests.support import photo

FRAME = np.hstack([photo("dots", 0), photo("stripes", 0)])


@pytest.fixture
def run(model_path, tmp_path, monkeypatch, caplog):
    """Calls each step, then lets a few frames pass. Gives the states after each step."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edge_nsvm.live.reload.POLL_S", 0)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    caplog.set_level("INFO")
    shutil.copy(model_path, "model.nsvm")
    write_zones(bays("a", "b"), "zones.toml")

    def run(*steps, **options):
        recorder, states = Recorder(), []

        class Steps:
            skipped = 0

            def frames(self, stopped):
                for number, step in enumerate([lambda: None, *steps]):
                    step()
                    for index in range(3 * number, 3 * number + 3):
                        recorder.records.clear()
                        yield Frame(FRAME, "steps", index, index / 100)
                    states.append({r.zone.name: r.state for r in recorder.records})

        for source in ("Camera", "Files"):
            monkeypatch.setattr(f"edge_nsvm.live.job.{source}", lambda *_, **__: Steps())
        monkeypatch.setattr("edge_nsvm.live.job.Console", lambda **_: recorder)
        given = {"camera": "0", "zones": tmp_path / "zones.toml", "unknown": 0} | options
        run_job(Settings(tmp_path / "model.nsvm", **given))
        return states

    return run


def rename_classes(path="model.nsvm"):
    model = load_model("model.nsvm")
    save_model(replace(model, classes=tuple(map(str.upper, model.classes))), path)


def labels(states):
    return {name: state.label for name, state in states.items()}


def test_new_zones_and_a_retrained_model_keep_the_states(run, model_path, caplog):
    first, rezoned, retrained, renamed = run(
        lambda: write_zones(bays("a", "c"), "zones.toml"),
        lambda: shutil.copy(model_path, "model.nsvm"),
        rename_classes,
    )
    assert labels(rezoned) == {"a": "dots", "c": "stripes"}
    assert first["a"] is rezoned["a"] is retrained["a"]
    assert labels(renamed) == {"a": "DOTS", "c": "STRIPES"}
    assert caplog.text.count("Reloaded") == 3


@pytest.mark.parametrize("name", ["model.nsvm", "zones.toml"])
def test_a_broken_or_missing_file_is_told_once_and_changes_nothing(run, tmp_path, name, caplog):
    path = tmp_path / name
    whole = path.read_bytes()
    states = run(
        lambda: path.write_bytes(whole[:-9]),
        lambda: None,
        path.unlink,
        lambda: path.write_bytes(whole),
    )
    assert all(each["a"] is states[0]["a"] for each in states)
    assert ["Not reloaded" in line and name in line for line in caplog.messages] == [
        True,
        True,
        False,
    ]
    assert "zone 'a'" not in caplog.text


def test_a_model_that_new_zones_name_may_arrive_after_them(run, tmp_path, caplog):
    a, b = bays("a", "b")
    _, waiting, arrived = run(
        lambda: write_zones([a, replace(b, model=tmp_path / "b.nsvm")], "zones.toml"),
        lambda: rename_classes("b.nsvm"),
    )
    assert "zone 'b'" in caplog.messages[0]
    assert (waiting["b"].label, labels(arrived)) == ("stripes", {"a": "dots", "b": "STRIPES"})


def test_a_model_that_lacks_a_pins_class_is_not_taken(run, caplog):
    assert labels(run(rename_classes, gpio=("a:dots=17",))[1])["a"] == "dots"
    assert "zone 'a' has no class 'dots'" in caplog.text


def test_a_model_beyond_the_budget_is_not_even_read(run, caplog):
    budget_bytes = peak_bytes() + 100 * MIB
    run(lambda: os.truncate("model.nsvm", budget_bytes), memory_budget_bytes=budget_bytes)
    assert "memory budget" in caplog.text


def test_a_batch_of_files_keeps_its_model_until_sighup(run, tmp_path):
    states = run(
        rename_classes, lambda: signal.raise_signal(signal.SIGHUP), camera=None, inputs=(tmp_path,)
    )
    assert [each["a"].label for each in states] == ["dots", "dots", "DOTS"]
