import json

import pytest
from click.testing import CliRunner

from edge_nsvm.benchmarks.jobs.__main__ import main
from tests.support import PATTERNS, real_data, write_photos


@pytest.mark.slow
def test_each_method_is_scored_on_the_test_half_and_earlier_figures_are_kept(tmp_path):
    write_photos(tmp_path / "digits/train", count=6)
    write_photos(tmp_path / "digits/test", (PATTERNS[1], PATTERNS[0], PATTERNS[2]), 3, 50)
    (tmp_path / "tflite").symlink_to(real_data("tflite"))
    for methods in (["edge-nsvm"], ["Baseline", "MobileNet"]):
        line = [tmp_path, "-o", tmp_path / "jobs.md", *(f"--method={each}" for each in methods)]
        assert CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False).exit_code == 0
    found = json.loads((tmp_path / "jobs.json").read_text())["`digits`"]
    # Two of the three classes are filed under each other's names.
    assert len(found) == 3
    assert [round(found[name]["right"]) for name in ("edge-nsvm", "MobileNet")] == [33, 33]
    assert "| 33.3, 66.7 " in (tmp_path / "jobs.md").read_text()
