"""`train --device` for a microcontroller."""

from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from edge_nsvm import load_model
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.microcontrollers.boards import MICROCONTROLLERS
from edge_nsvm.export.c import export_c
from edge_nsvm.training.commands import train
from edge_nsvm.training.tasks.classify.microcontroller import LADDER, fit_profile
from edge_nsvm.training.tasks.network.sizes import fit_side
from tests.engine.random_heads import random_head_model
from tests.engine.random_models import random_model
from tests.support import ROOT


def run_train(photos, output, *options):
    return CliRunner().invoke(train, [str(photos), "-o", str(output), *options])


def test_the_model_that_is_chosen_fits_when_it_is_exported(photos, tmp_path):
    done = run_train(photos, tmp_path / "m.nsvm", "--device", "blackpill-f411")
    assert "It fits the WeAct Black Pill" in done.output
    assert f"export c -m {tmp_path / 'm.nsvm'}" in done.output
    needs = export_c(load_model(tmp_path / "m.nsvm"), tmp_path / "c")
    assert MICROCONTROLLERS["blackpill-f411"].holds(needs)


def test_it_says_when_nothing_fits(photos, tmp_path):
    done = run_train(photos, tmp_path / "m.nsvm", "--device", "uno-r4")
    assert "nothing fits the Arduino Uno R4" in str(done.exception)
    assert "KiB of RAM" in str(done.exception) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", ["--time-budget 5ms", "--backbone a.tflite", "--profile paper"])
def test_what_a_microcontroller_cannot_use_is_refused_before_training(options, tmp_path):
    done = run_train(tmp_path, tmp_path / "m.nsvm", "--device", "pico", *options.split())
    assert done.exit_code == 2 and "microcontroller" in done.output


def test_the_best_of_the_sizes_that_fit_is_kept():
    tried = []

    def trained(rung):
        tried.append(rung)
        model = random_model(rung.features, 3, axes=16)
        return SimpleNamespace(model=model, accuracy=[0.7, 0.9, 0.8, 1][LADDER.index(rung)])

    assert fit_profile(MICROCONTROLLERS["nano-33-ble"], trained).accuracy == 0.9
    assert tried == list(LADDER[:3])


def test_a_head_is_trained_again_at_the_largest_size_that_fits(tmp_path, caplog):
    board, sides = MICROCONTROLLERS["nano-33-ble"], []

    def trained(side):
        sides.append(side)
        return SimpleNamespace(
            model=random_head_model(2, side or 320), accuracy=0.4 if side else 0.8
        )

    assert board.holds(export_c(fit_side(board, trained).model, tmp_path))
    assert len(sides) == 2 and "from 0.80 to 0.40" in caplog.text
    with pytest.raises(EdgeNsvmError, match=r"does not fit .* Leave out --size"):
        fit_side(board, trained, sides[1] + 8)
    with pytest.raises(EdgeNsvmError, match="nothing fits"):
        fit_side(MICROCONTROLLERS["uno-r4"], trained)


def test_the_manual_lists_every_board_as_it_is_known():
    manual = (ROOT / "docs/microcontrollers.md").read_text()
    for name, board in MICROCONTROLLERS.items():
        (row,) = (line for line in manual.splitlines() if line.startswith(f"| `{name}`"))
        assert board.title in row and f"| {board.flash_kib:,} | {board.ram_kib}" in row
