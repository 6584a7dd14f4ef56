import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError
from edge_nsvm.training.tasks.anomaly.findings import auroc
from edge_nsvm.training.tasks.anomaly.limit import limit_for
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from edge_nsvm.training.tasks.anomaly.trainer import train
from tests import heads
from tests.heads import anomaly_model, washer


def test_good_parts_pass_after_a_small_shift_and_in_other_light():
    classifier = Classifier(anomaly_model())
    moved = [
        cv2.convertScaleAbs(np.roll(washer(seed), seed % 3 - 1, 1), alpha=(0.8, 1.2)[seed % 2])
        for seed in range(100, 120)
    ]
    results = list(map(classifier.classify, moved))
    assert sum(result.label == "good" for result in results) >= 19
    assert all(result.anomaly > 0 and not result.counts for result in results)
    assert not classifier.explain(washer(100)).any()


@pytest.mark.parametrize(
    ("fault", "place"), [({"scratched": True}, (55, 83)), ({"hole": False}, (56, 56))]
)
def test_a_scratch_and_a_missing_hole_are_found_and_shown(fault, place):
    classifier, picture = Classifier(anomaly_model()), washer(100, **fault)
    result, shown = classifier.classify(picture), classifier.explain(picture)
    assert result.label == "anomalous" and result.anomaly > 1 and result.confidence > 0.5
    peak = (np.array(np.unravel_index(shown.argmax(), shown.shape)) + 0.5) / shown.shape * 112
    assert np.hypot(*(peak - place)) < 16


def test_a_covered_lens_is_anomalous():
    assert Classifier(anomaly_model()).classify(np.zeros((112, 112), np.uint8)).anomaly > 1


@pytest.mark.parametrize("count", [7, 33, 200])
@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
def test_the_limit_gives_the_stated_rate_for_an_exponential_tail(count, rate):
    draws = np.random.default_rng(0).exponential(size=(1500, count))
    passed = np.mean([np.exp(-limit_for(scores, rate)) for scores in draws])
    assert passed == pytest.approx(rate, rel=0.2)


def test_a_false_alarm_passes_once_it_is_taught_and_bad_photos_are_tried(tmp_path):
    def stamped(seed):
        return cv2.circle(washer(seed), (28, 56), 5, (70, 70, 70), -1)

    assert Classifier(anomaly_model()).classify(stamped(100)).label == "anomalous"
    cv2.imwrite(str(heads.write_washers(tmp_path / "good", range(20)) / "99.png"), stamped(100))
    # One is plainly bad, and one has a fault that does not show.
    cv2.imwrite(str(heads.write_washers(tmp_path / "anomalous", [0]) / "1.png"), 255 - washer(1))
    with heads.short_training():
        trained = train(tmp_path)
    assert Classifier(trained.model).classify(stamped(100)).label == "good"
    assert trained.model.photo_counts == (21, 2) and "catches 1 of 2" in trained.summary[-1]


def test_too_few_good_photos_are_refused(tmp_path):
    with pytest.raises(EdgeNsvmError, match=r"needs 20 readable photos.* There are 19"):
        train(heads.write_washers(tmp_path, range(19)))


@pytest.mark.parametrize(
    ("good", "bad"), [(".", "bad"), ("monday", "NG"), ("OK", "bent"), ("train/good", "train/cut")]
)
def test_folders_names_tell_good_photos_from_bad(tmp_path, good, bad):
    heads.write_washers(tmp_path / good, range(2)), heads.write_washers(tmp_path / bad, [5])
    parts = read_parts(tmp_path, "train")
    assert [[path.stem for path in each] for each in (parts.good, parts.bad)] == [["0", "1"], ["5"]]


def test_auroc_counts_a_tie_as_half():
    assert auroc([1, 2], [2, 3]) == 3.5 / 4
    assert auroc([1], []) is None
