import numpy as np
import pytest

from edge_nsvm.training.augmentations import degraded


@pytest.mark.parametrize("shape", [(1, 1), (3, 5, 3), (1, 80_000), (80_000, 1, 3)])
def test_a_photo_of_any_shape_can_be_degraded_and_keeps_its_channels(shape):
    for seed in range(10):
        picture = degraded(np.zeros(shape, np.uint8), 256 * 256, np.random.default_rng(seed))
        assert (picture.dtype, picture.shape[2:]) == (np.uint8, shape[2:])
        assert picture.size
