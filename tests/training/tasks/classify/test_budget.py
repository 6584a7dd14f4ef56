from functools import partial

import pytest

from edge_nsvm import EdgeNsvmError, load_model
from edge_nsvm.common.boards import BOARDS
from edge_nsvm.devices.cost.estimate import time_range_ms
from edge_nsvm.training import train
from edge_nsvm.training.backbone import add_backbone
from edge_nsvm.training.tasks.classify import budget
from edge_nsvm.training.tasks.classify.budget import LADDER, Budget, train_within
from tests.backbone.networks import network
from tests.support import edge_nsvm


@pytest.mark.slow
def test_the_chosen_model_fits_the_estimate_and_runs_in_its_memory(photos, tmp_path):
    limit_ms = time_range_ms(LADDER[1].features, 3, BOARDS["pi4"])[1] * 1.01
    budgets = ["--time-budget", f"{limit_ms:.3f}ms", "--memory-budget", "200M", "--device", "pi4"]
    shown = edge_nsvm("train", photos, *budgets, cwd=tmp_path).stdout
    assert shown.count("over budget") == len(LADDER) - 2
    assert "estimated" in shown
    assert "A camera of that size adds about" in shown
    (chosen,) = (line for line in shown.splitlines() if line.endswith("chosen"))
    assert chosen.startswith(load_model(tmp_path / "model.nsvm").profile)
    memory = chosen.split()[-3]
    assert (
        edge_nsvm("run", photos / "dots", "--memory-budget", memory, cwd=tmp_path).returncode == 0
    )


def test_a_budget_that_nothing_fits_names_the_cheapest(photos):
    with pytest.raises(EdgeNsvmError, match=r"cheapest takes .* ms \(measured\) and \d+M"):
        train_within(Budget(memory_bytes=1 << 20), lambda profile: train(photos, profile=profile))


@pytest.mark.slow
@pytest.mark.parametrize(("backbone_bytes", "fitting"), [(5000, ["64 px + backbone"]), (9000, [])])
def test_smaller_words_make_room_for_a_backbone_and_leaving_it_out_is_said(
    photos, tmp_path, monkeypatch, caplog, backbone_bytes, fitting
):
    def memory_bytes(model, frame):
        return model.features.area + backbone_bytes * bool(model.head.backbone)

    monkeypatch.setattr(budget, "least_budget_bytes", memory_bytes)
    (tmp_path / "net.tflite").write_bytes(network(dtype="uint8"))
    found = train_within(
        Budget(memory_bytes=LADDER[1].features.area),
        lambda profile: train(photos, profile=profile),
        partial(add_backbone, backbone=tmp_path / "net.tflite"),
    )
    fused = found.options[len(LADDER) :]
    assert [each.name for each in fused if each.fits and each.accuracy] == fitting
    assert ("fits the budget at no size" in caplog.text) == (not fitting)
    assert ("left out" in caplog.text) == (found.trained.model.head.backbone is None)
