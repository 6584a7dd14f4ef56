import re
import sys

import pytest

from edge_nsvm import EdgeNsvmError, load_model
from edge_nsvm.training import demo
from tests.support import edge_nsvm


def test_the_demo_classifies_unseen_pixels(tmp_path):
    shown = edge_nsvm("demo", "-o", "demo.nsvm", cwd=tmp_path).stdout
    assert int(re.search(r"(\d+) of 12 right", shown)[1]) >= 11
    assert load_model(tmp_path / "demo.nsvm").classes == demo.TEXTURES


def test_without_its_extra_the_demo_gives_the_command_to_install_it(monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(EdgeNsvmError, match=r'pip install "\.\[train\]"'):
        demo.run_demo()
