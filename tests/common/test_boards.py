import pytest

from edge_nsvm.common.boards import BOARDS, detect_board
from tests.power.fakes import write_model


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("Raspberry Pi Zero 2 W Rev 1.0", "pi-zero-2w"),
        ("Raspberry Pi 3 Model B Plus Rev 1.3", "pi3"),
        ("Raspberry Pi 400 Rev 1.0", "pi4"),
        ("Raspberry Pi Compute Module 5 Rev 1.0", "pi5"),
        ("Raspberry Pi Zero W Rev 1.1", None),
    ],
)
def test_a_board_is_known_by_its_device_tree(tmp_path, model, name):
    write_model(tmp_path, model)
    assert detect_board(tmp_path) == (name and BOARDS[name])


def test_a_pc_is_no_board(tmp_path):
    assert detect_board(tmp_path) is None
