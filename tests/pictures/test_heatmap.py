import numpy as np
import pytest

from edge_nsvm.pictures.heatmap import overlay


@pytest.mark.parametrize("shape", [(40, 90), (40, 90, 3)])
def test_evidence_for_is_orange_and_against_is_blue_where_it_lay(shape):
    picture = np.full(shape, 128, np.uint8)
    evidence = np.zeros((4, 9), np.float32)
    evidence[:, :2], evidence[:, -2:] = 1e-5, -1e-5
    left, middle, right = overlay(picture[::-1], evidence)[20, [2, 45, 87]].astype(int)
    assert left[2] - left[0] > 100
    assert right[0] - right[2] > 100
    assert middle.tolist() == [128] * 3
    assert (picture == 128).all()


@pytest.mark.parametrize("value", [0, np.nan])
def test_no_evidence_leaves_the_picture_as_it_is(value):
    picture = np.full((1, 1, 3), 77, np.uint8)
    assert np.array_equal(overlay(picture, np.full((1, 1), value, np.float32)), picture)
