import cv2
import numpy as np
import pytest

from edge_nsvm import View
from edge_nsvm.training.tasks.classify.sizes import candidates


@pytest.mark.parametrize(
    ("size", "share", "names"),
    [
        ((50, 40), 1, ["64 px", "128 px"]),
        ((100, 100), 1, ["128 px", "balanced"]),
        ((160, 120), 1, ["balanced"]),
        ((640, 480), 0.1, ["64 px", "128 px"]),
    ],
)
def test_the_working_size_follows_the_part_in_view(tmp_path, size, share, names):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros(size, np.uint8))
    paths = [tmp_path / "a.png", tmp_path / "missing.png"]
    assert [each.name for each in candidates(paths, View((0, 0, share, share)))] == names
