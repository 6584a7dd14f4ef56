import cv2
import numpy as np
import pytest

from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from edge_nsvm.training.tasks.network.fitting import Augmentation, fit
from edge_nsvm.training.tasks.network.model import CellReader

SIDE = 126


def wedges(up, down):
    """Only those that point up are marked."""
    picture = np.full((SIDE, SIDE), 60, np.uint8)
    for centre, sign in ((up, 1), (down, -1)):
        cv2.fillPoly(picture, [centre + sign * np.array([(0, -12), (12, 12), (-12, 12)])], 200)
    marks = [Mark("up", *np.tile(up / SIDE, 2))]
    return MarkedCells(CellReader(SIDE).read(picture), marks, ["up"], np.zeros((1, 2)))


@pytest.mark.parametrize("upright", [True, False])
def test_crops_stay_upright_where_that_tells_objects_from_other_things(upright):
    places = np.random.default_rng(0).integers([[20], [80]], [[45], [105]], (20, 2, 2))
    samples = [wedges(*pair) for pair in (*places[:10], *places[10:, ::-1])]
    fitted = fit(samples, 1, (1, 2), 300, 0, Augmentation(upright, unmirrored=0))
    logits = fitted.outputs(wedges(np.array([31, 31]), np.array([95, 95])).cells)[-1]
    assert (logits[:7, :7].max() - logits[7:, 7:].max() > 3) == upright
