import cv2
import numpy as np
import pytest

from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.duplicates import fingerprint, group_duplicates, has_duplicate
from tests.support import real_data


def scene(seed):
    coarse = np.random.default_rng(seed).integers(40, 200, (6, 8, 3), np.uint8)
    return cv2.resize(coarse, (640, 480), interpolation=cv2.INTER_CUBIC)


def random_fingerprints(count):
    return np.random.default_rng(0).integers(30, 226, (count, 64), np.uint8)


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels: cv2.resize(pixels, (200, 150)),
        lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [1, 30])[1], 1),
        lambda pixels: pixels // 2,
        lambda pixels: pixels[5:, 6:],
        lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY),
    ],
    ids=["smaller", "compressed", "darker", "shifted", "grey"],
)
def test_a_changed_copy_joins_its_original_and_no_other_photo(change):
    prints = [fingerprint(pixels) for pixels in (scene(0), scene(1), change(scene(0)))]
    assert group_duplicates(prints, [0, 0, 0]).tolist() == [0, 1, 0]
    assert has_duplicate(prints[:2], among=prints[2:]).tolist() == [True, False]


def test_blank_pictures_of_any_shape_are_duplicates():
    shapes = [(1, 1), (8, 4000, 3), (48, 64, 3)]
    prints = [fingerprint(np.full(shape, 9 * n, np.uint8)) for n, shape in enumerate(shapes)]
    assert group_duplicates(prints, [0, 0, 0]).tolist() == [0, 0, 0]


def test_groups_never_span_classes():
    assert group_duplicates([fingerprint(scene(0))] * 4, [0, 1, 0, 1]).tolist() == [0, 1, 0, 1]


def test_a_slow_drift_is_one_group_in_any_order():
    start, end = random_fingerprints(2)
    drift = np.random.default_rng(0).permutation(np.linspace(start, end, 2000).astype(np.uint8))
    assert not has_duplicate([start], among=[end])[0]
    assert not group_duplicates(drift, np.zeros(2000)).any()


def test_copies_far_apart_in_a_large_class_are_found():
    originals = random_fingerprints(2000)
    noise = np.random.default_rng(1).integers(-20, 21, originals.shape)
    groups = group_duplicates([*originals, *(originals + noise)], np.zeros(4000))
    assert len(set(groups[:2000])) == 2000
    assert np.mean(groups[:2000] == groups[2000:]) > 0.99


@pytest.mark.parametrize(("name", "least"), [("bottle", 0.99), ("car", 0.85)])
def test_neighbouring_frames_of_real_videos_stay_together(name, least):
    video = cv2.VideoCapture(str(real_data(f"videos/{name}-detection.mp4")))
    prints = [fingerprint(video.read()[1]) for _ in range(370)]
    groups = group_duplicates(prints, np.zeros(len(prints)))
    assert np.mean(groups[1:] == groups[:-1]) >= least


@pytest.mark.parametrize("name", ["fmd", "scene15", "trashnet"])
def test_distinct_real_photos_stay_apart(name):
    data = read_classes(real_data(name), "train")
    prints = [fingerprint(read_image(path)) for path in data.paths[:250]]
    assert len(set(group_duplicates(prints, data.labels[:250]))) >= 245
