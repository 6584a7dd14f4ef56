import numpy as np
import pytest

from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.training.tasks.classify.solver._passes import Rows
from edge_nsvm.training.tasks.classify.solver.packed import pack


def sparse(bins, values=None):
    values = np.ones(len(bins)) if values is None else values
    return SparseHistogram(np.array(bins, np.uint32), np.array(values, np.float32))


@pytest.mark.parametrize("bins", [[0], [63], [64], [0, 1, 64, 128, 254, 70_000, 2**20 - 1]])
def test_bins_survive_any_gap(bins):
    assert pack(sparse(bins)).bins.tolist() == bins


def test_values_keep_six_bits_in_two_bytes():
    values = np.geomspace(1e-8, 1, 5000)
    packed = pack(sparse(range(0, 20_000, 4), values))
    assert packed.values == pytest.approx(values, rel=1 / 64)
    assert packed.codes.nbytes == 10_000


def test_rows_refuse_bins_that_fall_or_lie_past_the_end():
    for bins in ([5, 4], [3, 100], []):
        with pytest.raises(ValueError, match="histogram"):
            Rows([sparse(bins)], 100)
