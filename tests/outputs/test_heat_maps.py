from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, View
from edge_nsvm.outputs.heat_maps import HeatMaps
from edge_nsvm.outputs.pictures import seen
from edge_nsvm.outputs.record import Record
from edge_nsvm.zones import Zone
from tests.heads import COLOURS, locating_model, tray

SLANTED = Zone("tray", ((0.3, 0.15), (0.95, 0.3), (0.98, 0.9), (0.25, 0.98)))


def middle(mask):
    return np.argwhere(mask).mean(axis=0)


@pytest.mark.parametrize("zone", [None, SLANTED])
@pytest.mark.parametrize("view", [View(), View((0.1, 0.05, 0.9, 0.95), 90, True)])
def test_an_object_gets_a_ring_whatever_the_zone_and_the_view(tmp_path, zone, view):
    frame = tray([("berry", 120, 80)])
    classifier = Classifier(replace(locating_model(), view=view))
    result = classifier.classify(frame, corners=zone and zone.corners)
    record = Record("a.png", 0, 0, zone, classifier, zone and zone.corners, result=result)
    HeatMaps(tmp_path, 0, live=False).write_frame(frame, [record])

    (path,) = tmp_path.rglob("*.jpg")
    ring = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 230
    berry = (view.apply(seen(frame, zone, frame.size)) == COLOURS["berry"]).all(axis=2)
    assert ring.sum() > 30 and middle(ring) == pytest.approx(middle(berry), abs=4)
