"""Locating and anomaly models of random numbers, and what the reference says of an image."""

from dataclasses import replace

import numpy as np

from edge_nsvm import View
from edge_nsvm.models.heads.anomaly import Alignment, Dismissed, Gaussians, Inspector
from edge_nsvm.models.heads.locate import Locator
from edge_nsvm.models.heads.network import Network
from edge_nsvm.pictures.frames import YuvPlanes
from edge_nsvm.training.tasks.anomaly import scoring as inspection
from edge_nsvm.training.tasks.network.model import FLOOR, Survey, head_model
from tests.engine import network_reference as reference
from tests.engine import peaks_reference


def random_head_model(counted, side=90, view=None):
    """With no classes to count, it is an anomaly model. Of several, the even ones are summed."""
    random, blocks = np.random.default_rng(counted), max(1, -(-counted // 16))
    weights = random.integers(-128, 128, (12 + 72 + 4 * blocks, 16, 4), np.int8)
    weights[12:48, 0], weights[12:48, 1] = 127, -128
    network = Network(
        np.array([1, 3], np.int32),
        weights,
        random.integers(0, 20000, (3 + blocks, 16), np.int32),
        np.array([8, 10, 10] + [9] * blocks, np.int32),
    )
    if counted:
        peaks = random.integers(1, [20, 4, 4], (counted, 3)).astype(np.int32)
        units = random.integers(100, 3000, counted, np.int32) * (counted > 1)
        units[1::2] = 0
        peaks[units > 0, 0] += 50
        head, names = Locator(network, peaks, units=units), [*map(str, range(counted)), "nothing"]
    else:
        head = random_inspector(network, random)
        names = ["good", "anomalous"]
    surveyed = Survey({}, np.zeros((0, 64), np.uint8), 1)
    return head_model(head, dict.fromkeys(names, 0), side, view or View(), surveyed, 0.5)


def aligning(model, turns=1):
    alignment = Alignment(30, turns, -1500, -700, 3300, 1500)
    return replace(model, head=replace(model.head, alignment=alignment))


def random_inspector(network, random):
    means, gains = np.split(random.integers(0, 256, (4, 7, 19, 12), np.uint8), [3])
    gaussians = Gaussians(
        np.array([[height, 30, 2000, 6, 8, 9] for height in (1, 2, 4)], np.int32),
        random.integers(-128, 128, (3, 3, 12, 16, 4), np.int8),
        random.integers(0, 30000, (3, 48), np.int32),
        random.integers(0, 256, (3, 7, 19), np.uint8),
    )
    # The middle one matches any picture, and the last none.
    dismissed = Dismissed(
        np.array([[0, 65535, 2_500_000], [30000, 30000, 1 << 30], [65535, 0, 0]], np.int32),
        random.integers(0, 128, (3, 10, 10, 12), np.uint8),
        random.integers(900_000, 3_000_000, (3, 9, 9), np.int32),
    )
    return replace(
        Inspector(network, 1500, means, gains[0], 200, 900, 300, 700_000, 50_000, 0.02),
        place_knee=2000,
        gaussians=gaussians,
        dismissed=dismissed,
    )


def expected(model, image):
    """The scores, and each object's class, x, y and confidence."""
    head = model.head
    image = inspection.aligned(image, getattr(head, "alignment", None), model.features.area)
    shape = (image.y if isinstance(image, YuvPlanes) else image).shape[:2]
    ((rows, columns),) = model.features.level_cells(*shape)
    cells = reference.inputs(image, rows, columns, FLOOR, getattr(head, "brightness", 0))
    if model.task == "anomaly":
        excess = (inspection.scores(head, cells).max() - head.limit) / head.margin
        anomaly = 1 + excess if excess > 0 else 1 / (1 - excess)
        return [1 - anomaly, anomaly - 1], []
    found = peaks_reference.objects(reference.outputs(head.network, cells), head)
    objects = [
        (label, x / (4 * columns + 6), y / (4 * rows + 6), 1 / (1 + np.exp((64 - output) / 8)))
        for label, output, x, y in found
    ]
    counts = np.bincount([each[0] for each in objects], minlength=len(head.peaks))
    return [*counts, 0.5], sorted(objects, key=lambda each: -each[3])
