"""What the commands say of a backbone's share and cost."""

import json
import re
from dataclasses import replace
from statistics import fmean

import pytest

from edge_nsvm.models.file import save_model
from tests.backbone.networks import network
from tests.support import edge_nsvm, with_head


def test_a_cascade_that_never_ran_reports_its_share_and_mean_time(fused, photos, tmp_path):
    backbone = replace(fused.model.head.backbone, cascade=True, threshold=0.0)
    save_model(with_head(fused.model, backbone=backbone), tmp_path / "model.nsvm")
    done = edge_nsvm("run", photos, "--json", cwd=tmp_path)
    assert "Cascade: 0.0% of" in done.stderr
    mean_ms = fmean(json.loads(line)["time_ms"]["total"] for line in done.stdout.splitlines())
    said_ms = re.search(r"classified frame: .* mean (\S+) ms", done.stderr)[1]
    assert float(said_ms) == pytest.approx(mean_ms, abs=0.006)
    assert re.search(r"Backbone ran on +0.0%", edge_nsvm("evaluate", photos, cwd=tmp_path).stdout)


def test_training_a_cascade_says_what_the_words_alone_do_and_how_often_they_ask(photos, tmp_path):
    (tmp_path / "net.tflite").write_bytes(network(dtype="uint8"))
    flags = "--profile", "fast", "--backbone", "net.tflite", "--cascade"
    shown = edge_nsvm("train", photos, *flags, cwd=tmp_path).stdout
    share = json.loads(edge_nsvm("info", "--json", cwd=tmp_path).stdout)["backbone"]["unsure_share"]
    assert re.search(r"Without the backbone: \d+\.\d%", shown)
    assert f"Cascade: {share:.0%} of held-out photos went to the backbone" in shown
