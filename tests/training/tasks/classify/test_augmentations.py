import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier
from edge_nsvm.training import train
from edge_nsvm.training.tasks.classify.augmentations import USUAL, Augmentation, augmented, plan_for


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (2, 70_000, 3), (70_000, 1), (48, 64, 3)])
def test_any_photo_can_be_augmented(shape):
    for seed in range(4):
        random = np.random.default_rng(seed)
        for picture in augmented(np.zeros(shape, np.uint8), tuple(Augmentation), 256**2, random):
            assert (picture.dtype, picture.shape[2:]) == (np.uint8, shape[2:])
            assert picture.size


def test_few_small_photos_get_the_most_augmentations():
    lengths = [len(plan_for(*job)) for job in ((60, 64**2), (60, 256**2), (1500, 256**2))]
    assert lengths == [13, 7, 5]
    assert plan_for(6000, 64**2) == plan_for(60, 64**2, augment=False) == USUAL[:1]


def part(shape, seed, degrees=0.0):
    """A bar or a corner on a belt."""
    random = np.random.default_rng(seed)
    points = np.array({"bar": [(-18, 0), (18, 0)], "corner": [(-9, -12), (-9, 9), (12, 9)]}[shape])
    turn = cv2.getRotationMatrix2D((0, 0), degrees + random.normal(0, 3), 1)[:, :2]
    placed = (points @ turn.T + 32 + random.uniform(-4, 4, 2)).astype(np.int32)
    belt = random.normal(90, 4, (64, 64)).astype(np.uint8)
    return cv2.polylines(belt, [placed], False, 220, 5, cv2.LINE_AA)


def test_things_taught_at_one_angle_are_known_at_any(tmp_path):
    for shape in ("bar", "corner"):
        (tmp_path / shape).mkdir()
        for seed in range(8):
            cv2.imwrite(str(tmp_path / shape / f"{seed}.png"), part(shape, seed))

    def accuracy(any_angle):
        classifier = Classifier(train(tmp_path, any_angle=any_angle).model)
        trials = [(shape, angle) for shape in classifier.classes for angle in range(0, 360, 17)]
        return np.mean([classifier.classify(part(s, 99 + a, a)).label == s for s, a in trials])

    assert accuracy(any_angle=False) < 0.7
    assert accuracy(any_angle=True) > 0.9
