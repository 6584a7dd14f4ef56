import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, load_model, read_image, save_model
from edge_nsvm.training import train
from edge_nsvm.training.data.folders import read_classes
from tests.support import real_data, with_head

DIGITS = "03689"


def digit(name, seed, inverted=False):
    """Cropped a little differently each time, on a wheel of any tint."""
    random = np.random.default_rng([int(name), seed])
    wheel = np.full((56, 36, 3), random.integers(20, 90, 3), np.uint8)
    corner = random.integers((2, 38), (8, 46)).tolist()
    cv2.putText(
        wheel, name, corner, cv2.FONT_HERSHEY_SIMPLEX, random.uniform(1.2, 1.4), (230,) * 3, 2
    )
    wheel = cv2.add(wheel, random.integers(0, 12, wheel.shape, np.uint8))
    return 255 - wheel if inverted else wheel


def taught(folder, draw, names, count, **options):
    for name in names:
        (folder / name).mkdir()
        for seed in range(count):
            cv2.imwrite(str(folder / name / f"{seed}.png"), draw(name, seed))
    return train(folder, **options)


@pytest.fixture(scope="module")
def meter(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("meter"), digit, DIGITS, 3)


def test_layout_reads_digits_in_a_polarity_that_the_words_never_saw(meter):
    def share_right(model):
        classify, tests = (
            Classifier(model).classify,
            [(d, s) for d in DIGITS for s in range(50, 60)],
        )
        return np.mean([classify(digit(d, s, inverted=True)).nearest == d for d, s in tests])

    assert "by words and layout" in meter.summary[0]
    assert share_right(meter.model) > max(0.9, share_right(with_head(meter.model, looks=None)))


def test_looks_survive_the_file(meter, tmp_path):
    save_model(meter.model, tmp_path / "m.nsvm")
    kept, loaded = (Classifier(model) for model in (meter.model, load_model(tmp_path / "m.nsvm")))
    assert loaded.classify(digit("6", 70)).scores == kept.classify(digit("6", 70)).scores


def test_a_picture_between_two_classes_is_unknown_unless_that_is_turned_off(meter):
    blends = [
        cv2.addWeighted(digit("3", 1), share, digit("8", 1), 1 - share, 0)
        for share in np.linspace(0, 1, 60)
    ]
    labels = [Classifier(meter.model).classify(blend).label for blend in blends]
    assert list(dict.fromkeys(labels)) == ["8", None, "3"]
    assert not any(Classifier(meter.model, unknown=0).classify(blend).unknown for blend in blends)


def test_classes_that_layout_cannot_tell_apart_get_no_looks(tmp_path):
    def disc(name, seed):
        random = np.random.default_rng([len(name), seed])
        table = random.normal(150, 5, (64, 64, 3)).astype(np.uint8)
        colour = {"red": (40, 40, 200), "green": (40, 121, 40)}[name]
        return cv2.circle(table, random.integers(15, 50, 2).tolist(), 12, colour, -1)

    assert taught(tmp_path, disc, ("red", "green"), 20).model.head.looks is None


def test_three_crops_of_each_digit_teach_a_real_meter():
    classifier = Classifier(train(real_data("meters/drum")).model)
    test = read_classes(real_data("meters/drum"), "test")
    labels = np.array([classifier.classify(read_image(path)).label for path in test.paths])
    assert np.mean(labels == np.array(test.classes)[list(test.labels)]) > 0.93
