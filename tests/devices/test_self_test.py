from dataclasses import replace

import pytest

from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices import self_test


def test_a_model_that_cannot_fit_the_board_is_refused(model_path, tmp_path, monkeypatch):
    monkeypatch.setitem(self_test.BOARDS, "pi3", replace(BOARDS["pi3"], memory_mib=64))
    (tmp_path / "empty.toml").touch()
    with pytest.raises(EdgeNsvmError, match=r"does not fit a Raspberry Pi 3.* can spare 32M"):
        self_test.main.callback(model_path, tmp_path / "empty.toml", "pi3", exporting=True)
