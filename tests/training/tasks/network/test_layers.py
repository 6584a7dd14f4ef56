import numpy as np
import pytest

from edge_nsvm.training.tasks.network._product import gathered_product
from edge_nsvm.training.tasks.network.fitting import _MIRRORED, _UPENDED, Fitted
from edge_nsvm.training.tasks.network.layers import Layers
from edge_nsvm.training.tasks.network.model import CellReader
from edge_nsvm.training.tasks.network.quantising import quantise
from tests.engine import network_reference as reference
from tests.support import photo


@pytest.mark.parametrize("rows", [1, 5, 6, 7, 13])
def test_the_gathered_product_is_a_matrix_product(rows):
    random = np.random.default_rng(0)
    values, matrix = random.random(99, np.float32), random.random((9, 16), np.float32)
    starts, offsets = (random.integers(0, 50, count, np.int32) for count in (rows, 9))
    expected = values[starts[:, None] + offsets] @ matrix
    assert gathered_product(values, starts, offsets, matrix) == pytest.approx(expected, rel=1e-5)
    with pytest.raises(ValueError, match="outside"):
        gathered_product(values, starts + 99, offsets, matrix)


def test_a_first_step_moves_each_weight_against_its_numerical_gradient():
    random = np.random.default_rng(0)
    layers, cells = Layers(12, (1, 2), 3, random), random.normal(size=(2, 10, 8, 12)).astype("f4")
    pull, slopes = random.normal(size=(2, 5, 4, 3)).astype("f4"), []
    for weights in layers.weights:
        for place in zip(*(random.integers(side, size=12) for side in weights.shape), strict=True):
            before, losses = weights[place], []
            for nudge in (1e-3, -1e-3, 0):
                weights[place] = before + nudge
                losses.append(float((layers.forward(cells)[-1] * pull).sum(dtype="f8")))
            slopes.append((weights, place, before, (losses[0] - losses[1]) / 2e-3))
    layers.learn(layers.forward(cells), pull, 1e-3)
    moves = [
        (before - weights[at]) * slope for weights, at, before, slope in slopes if abs(slope) > 0.1
    ]
    assert len(moves) > 20 and min(moves) > 0


def test_the_integer_network_stays_near_the_float_one():
    cells = CellReader(120).read(photo("dots", 0, 160, 120))
    layers = Layers(12, (1, 2, 4), 18, np.random.default_rng(0))
    fitted = Fitted(layers, cells.mean((0, 1), "f4"), cells.std((0, 1), "f4") + 2)
    logits = fitted.outputs(cells)[-1]
    outputs = reference.outputs(quantise(fitted, [cells]), cells)[..., :18]
    assert abs(outputs / 8 - 8 - logits).mean() < 0.06 < logits.std((0, 1)).mean() / 2


def test_mirroring_the_cells_is_mirroring_the_picture():
    picture = np.random.default_rng(0).integers(0, 256, (62, 62), np.uint8)
    read = CellReader(62).read
    assert np.array_equal(
        read(picture)[:, ::-1, _MIRRORED][..., :8], read(picture[:, ::-1])[..., :8]
    )
    assert np.array_equal(read(picture)[::-1, :, _UPENDED][..., :8], read(picture[::-1])[..., :8])
