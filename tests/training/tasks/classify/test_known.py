from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, read_image
from edge_nsvm.benchmarks import pklot, sets
from edge_nsvm.benchmarks.conditions import under
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.tasks.classify.trainer import train
from tests.support import real_data, with_head
from tests.support.blank_frames import blank_frames, covered_frames

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def waste():
    """A model of more photos than there are prototypes, and other photos of its classes."""
    dataset = read_classes(real_data("trashnet"), "train")
    taught = sets.rows_per_class(dataset, 130)
    rest = sets.subset(dataset, np.setdiff1d(np.arange(len(dataset.paths)), taught)[::3])
    return (
        train(sets.subset(dataset, taught), profile="fast").model,
        sets.pixels_of(rest),
        rest.labels,
    )


def share_unknown(model, photos, **options):
    with Classifier(model, **options) as classifier:
        return np.mean([classifier.classify(photo).unknown for photo in photos])


def strictness_keeping(model, photos):
    """The strictest setting that calls at most a twentieth of these unknown."""
    low, high = 0.0, 0.5
    for _ in range(9):
        middle = (low + high) / 2
        kept = share_unknown(model, photos, unknown=middle) <= 0.05
        low, high = (middle, high) if kept else (low, middle)
    return low


def test_taught_classes_stay_known_in_half_the_light(waste):
    model, photos, _ = waste
    assert share_unknown(model, photos) < 0.08
    assert share_unknown(model, under("half exposure", photos)) < 0.2


@pytest.mark.parametrize("condition", ["sensor noise", "blur"])
def test_a_poor_camera_costs_few_labels(waste, condition):
    model, photos, _ = waste
    classify = Classifier(model).classify
    pairs = zip(photos, under(condition, photos), strict=True)
    assert np.mean([classify(clean).label == classify(poor).label for clean, poor in pairs]) > 0.8


def test_unknown_falls_on_the_mistakes(waste):
    model, photos, labels = waste
    results = [*map(Classifier(model, unknown=0.1).classify, photos)]
    wrong = np.array([model.classes.index(result.nearest) for result in results]) != labels
    unknown = np.array([result.unknown for result in results])
    assert wrong[unknown].mean() > 1.5 * wrong[~unknown].mean()


def test_outliers_help_to_reject_other_photos(waste):
    model, photos, _ = waste
    model = with_head(model, known=replace(model.head.known, leads=None))
    scenes = sets.pixels_of(sets.sample(read_classes(real_data("fmd"), "train"), 300))
    without = with_head(model, known=replace(model.head.known, outlier_axis=None))
    helped, alone = (
        share_unknown(each, scenes, unknown=strictness_keeping(each, photos))
        for each in (model, without)
    )
    assert helped > max(0.7, alone + 0.02)


def test_no_blank_or_covered_frame_gets_a_label(waste):
    assert share_unknown(waste[0], [*blank_frames(), *covered_frames()]) == 1


@pytest.fixture(scope="module")
def car_park(tmp_path_factory):
    """A model of bays at dawn and dusk, and the bays of two days with sun."""
    frames = [
        frame
        for day in ("09-12", "09-20", "09-28")
        for frame in sorted(real_data("parking/pucpr").glob(f"2012-{day}*.jpg"))
    ]
    first, dusk, last = pklot.cut_days(frames, tmp_path_factory.mktemp("bays")).values()
    return train(pklot.draw(dusk, 30, 0)).model, [pklot.draw(d, 100, 1) for d in (first, last)]


def test_bays_taught_on_one_day_get_their_label_on_others(car_park):
    model, days = car_park
    assert model.features.area == 64 * 64
    classifier = Classifier(model)
    for day in days:
        labels = [classifier.classify(photo).label for photo in sets.pixels_of(day)]
        assert np.mean(np.array(labels) == np.array(day.classes)[list(day.labels)]) > 0.92
    foreign = sets.pixels_of(sets.sample(read_classes(real_data("fmd"), "train"), 60))
    assert share_unknown(model, foreign) > 0.8


def test_the_share_called_unknown_follows_its_setting_without_a_cliff(car_park):
    model, days = car_park
    bays = [photo for day in days for photo in sets.pixels_of(day)]
    settings = np.array([0.01, 0.02, 0.04, 0.08, 0.16])
    lost = np.array([share_unknown(model, bays, unknown=share) for share in settings])
    assert (lost <= 2 * settings + 0.01).all()
    assert (np.diff(lost) >= 0).all()
    assert lost[-1] > lost[0] + 0.03


def test_a_fixed_scene_stays_known_in_other_light_but_not_when_knocked_aside(tmp_path):
    room = read_image(real_data("formats/exif") / "Landscape_1.jpg")
    room, random = (
        cv2.resize(room, (300, 200), interpolation=cv2.INTER_AREA),
        np.random.default_rng(0),
    )

    def frame(door, left=90, gain=1.0):
        seen = cv2.rectangle(room.copy(), (170, 70), (185, 110), (door,) * 3, -1)
        seen = gain * seen[50:140, left : left + 120] + random.normal(0, 2, (90, 120, 3))
        return seen.clip(0, 255).astype(np.uint8)

    for door in (20, 230):
        (tmp_path / str(door)).mkdir()
        for number in range(6):
            cv2.imwrite(str(tmp_path / str(door) / f"{number}.png"), frame(door))
    model = train(tmp_path).model
    assert share_unknown(model, [frame(20, gain=gain) for gain in (0.5, 0.7, 1.4)]) == 0
    assert share_unknown(model, [frame(20, left=left) for left in (0, 30, 150, 180)]) == 1
