import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, EdgeNsvmError
from edge_nsvm.training.tasks.anomaly.findings import auroc
from edge_nsvm.training.tasks.anomaly.limit import limit_for, odd_above
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from edge_nsvm.training.tasks.anomaly.trainer import train
from edge_nsvm.training.tasks.anomaly.weighing import GAUSSIANS, shares_of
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


def test_no_single_score_pulls_the_limit_up():
    scores = np.random.default_rng(0).exponential(size=40)
    assert limit_for([*scores, 1000], 0.02) == limit_for([*scores, scores.max()], 0.02)
    assert scores.max() < odd_above([*scores, 1000, 1001]) < 1000


def trained_on(folder, good=(), bad=(), usual=None):
    """Beside thirty washers, or the `usual` pictures."""
    if usual is None:
        heads.write_washers(folder / "good", range(30))
    for name, pictures in (("good", [*(usual or ()), *good]), ("bad", bad)):
        for index, picture in enumerate(pictures):
            (folder / name).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / name / f"x{index}.png"), picture)
    with heads.short_training():
        return train(folder)


def specked(seed, place=(28, 56), **faults):
    return cv2.circle(washer(seed, **faults), place, 5, (70, 70, 70), -1)


def test_a_dismissed_alarm_passes_under_noise_and_costs_no_other_fault(tmp_path):
    trained = trained_on(tmp_path, [specked(100)])
    before, after = Classifier(anomaly_model()), Classifier(trained.model)
    assert before.classify(specked(100)).label == "anomalous"
    for seed in range(100, 110):
        assert after.classify(np.roll(specked(seed), seed % 3 - 1, 0)).label == "good"
    for faulty in (specked(101, (84, 56)), specked(101, scratched=True), washer(101, hole=False)):
        assert after.classify(faulty).label == "anomalous"
    assert "Unlike all the other good photos: good/x0.png." in " ".join(trained.summary)


def test_a_stray_bad_photo_among_the_good_changes_no_other_score(tmp_path):
    trained = trained_on(tmp_path, [washer(100, scratched=True)])
    before, after = Classifier(anomaly_model()), Classifier(trained.model)
    for picture in (washer(101), specked(102), washer(103, hole=False)):
        assert after.classify(picture).anomaly == before.classify(picture).anomaly
    assert "good/x0.png" in trained.summary[-1]


def test_a_few_photos_of_another_variety_are_learned(tmp_path):
    trained = trained_on(tmp_path, [255 - washer(seed) for seed in range(100, 104)])
    classifier = Classifier(trained.model)
    assert classifier.classify(255 - washer(105)).label == "good"
    assert classifier.classify(washer(106, scratched=True)).label == "anomalous"


def test_bad_photos_teach_their_fault_and_those_still_missed_are_named(tmp_path):
    def hairline(seed, depth):
        line = cv2.line(
            np.zeros((112, 112, 3), np.uint8), (35, 22 + seed % 9), (75, 26), (depth,) * 3
        )
        return cv2.subtract(washer(seed), line)

    trained = trained_on(
        tmp_path, bad=[*(hairline(seed, 18) for seed in range(100, 104)), washer(0)]
    )
    assert trained.model.photo_counts == (30, 5)
    assert trained.summary[-1] == "It catches 4 of 5 bad photos, and misses bad/x4.png."
    before, after = (
        sum(Classifier(model).classify(hairline(seed, 15)).anomaly > 1 for seed in range(110, 130))
        for model in (anomaly_model(), trained.model)
    )
    assert before < 10 and after >= 16
    taught = Classifier(trained.model)
    assert sum(taught.classify(washer(seed)).label == "good" for seed in range(110, 130)) >= 19
    for other in (specked(102), washer(103, scratched=True), washer(104, hole=False)):
        assert taught.classify(other).label == "anomalous"


def test_bad_photos_that_are_plainly_caught_change_nothing(tmp_path):
    trained = trained_on(tmp_path, bad=[washer(seed, hole=False) for seed in (100, 101)])
    before, after = Classifier(anomaly_model()), Classifier(trained.model)
    assert after.classify(specked(102)).anomaly == before.classify(specked(102)).anomaly
    assert trained.summary[-1] == "It catches 2 of 2 bad photos."


def key(seed, notched=False):
    """A dark part that lies anywhere, at any angle; and where its notch would be."""
    random = np.random.default_rng(seed)
    pixels = np.full((200, 200, 3), 90, np.uint8)
    cv2.rectangle(pixels, (60, 91), (150, 109), (25, 25, 25), -1)
    cv2.circle(pixels, (68, 100), 22, (25, 25, 25), -1)
    if notched:
        cv2.circle(pixels, (125, 91), 5, (90, 90, 90), -1)
    move = cv2.getRotationMatrix2D((100, 100), random.uniform(0, 360), 1)
    move[:, 2] += random.uniform(-30, 30, 2)
    pixels = cv2.warpAffine(pixels, move, (200, 200), borderMode=cv2.BORDER_REPLICATE)
    return (pixels + random.normal(0, 2, (200, 200, 1))).astype(np.uint8), move @ (125, 91, 1)


def test_a_dark_part_that_lies_differently_each_time_is_aligned(tmp_path):
    classifier = Classifier(trained_on(tmp_path, usual=[key(n)[0] for n in range(30)]).model)
    assert sum(classifier.classify(key(n)[0]).label == "good" for n in range(100, 120)) >= 18
    for picture, notch in (key(n, notched=True) for n in range(120, 130)):
        assert classifier.classify(picture).label == "anomalous"
        shown = classifier.explain(picture)
        peak = (np.array(np.unravel_index(shown.argmax(), shown.shape)) + 0.5) / shown.shape * 200
        assert np.hypot(*(peak[::-1] - notch)) < 20
    assert classifier.classify(key(0)[0] // 64 + 90).label != "good"


def test_a_job_pays_for_no_measure_that_it_does_not_need():
    assert not anomaly_model().head.alignment
    # The looks, three Gaussians and the network.
    assert not shares_of(np.array([0.7, 0.4, 0.5, 0.4, 0.7]))[GAUSSIANS].any()
    assert list(shares_of(np.array([0.2, 0.5, 0.4, 0.1, 0.6]))[GAUSSIANS] > 0) == [1, 1, 0]


def test_slivers_too_thin_for_a_window_are_learned(tmp_path):
    slivers = list(np.random.default_rng(0).normal(120, 9, (21, 12, 400)).astype(np.uint8))
    classifier = Classifier(trained_on(tmp_path, usual=slivers[1:]).model)
    assert classifier.classify(slivers[0]).anomaly < 1.5
    assert classifier.classify(cv2.circle(slivers[0], (200, 6), 9, 0, -1)).anomaly > 1.5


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
