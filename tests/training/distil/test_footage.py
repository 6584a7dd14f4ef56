import cv2
import numpy as np
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from edge_nsvm.training.distil.footage import find_footage, sample_footage
from edge_nsvm.training.distil.variety import VariedSet
from edge_nsvm.zones import Zone
from tests.cameras.clips import encode
from tests.support import photo, write_photos


def night(count, size=(120, 160)):
    random = np.random.default_rng(0)
    return [random.normal(20, 5, (*size, 3)).clip(0).astype(np.uint8) for _ in range(count)]


def grey(level):
    return np.full((48, 48), level, np.uint8)


@pytest.mark.parametrize("size", [(120, 160), (24, 30)])
def test_a_noisy_still_scene_is_kept_once(size):
    varied = VariedSet(50)
    assert [varied.offer(frame) for frame in night(20, size)] == [0] + [None] * 19


def test_a_full_set_gives_up_one_of_its_closest_pair():
    varied = VariedSet(3)
    assert [varied.offer(grey(level)) for level in (0, 100, 110)] == [0, 1, 2]
    assert varied.offer(grey(8)) is None
    assert varied.offer(grey(250)) in (1, 2)
    assert varied.offer(grey(40)) is None
    varied.remove(0)
    assert varied.offer(grey(0)) == 0


def test_a_long_night_does_not_drown_the_day(tmp_path):
    day = [photo("dots", seed) for seed in range(6)]
    encode(tmp_path / "cam.mp4", [*night(40), *day, *night(40)], "mjpeg", format="mov")
    kept = sample_footage(find_footage([tmp_path]))
    assert sorted(read_image(path).mean() > 50 for path in kept) == [False] + [True] * 6


def test_the_count_bounds_the_files_on_disk(tmp_path):
    clip = encode(tmp_path / "a.avi", [photo("dots", seed) for seed in range(12)], "mjpeg")
    kept = sample_footage(find_footage([clip]), count=4, area=40 * 30)
    assert sorted(kept) == sorted(kept[0].parents[1].glob("*/*"))
    assert [read_image(path).shape for path in kept] == [(30, 40, 3)] * 4


def test_only_what_is_in_view_counts_as_variety(tmp_path):
    for level in range(0, 250, 50):
        cv2.imwrite(str(tmp_path / f"{level}.png"), np.hstack([grey(90), grey(level)]))
    footage = find_footage([tmp_path])
    assert len(sample_footage(footage)) == 5
    assert len(sample_footage(footage, view=View((0, 0, 0.5, 1)))) == 1


def test_zones_are_cut_first(tmp_path):
    cv2.imwrite(str(tmp_path / "lot.png"), np.hstack([grey(30), grey(200)]))
    zones = [Zone.from_crop("a", (0, 0, 0.4, 1)), Zone.from_crop("b/c", (0.6, 0, 0.4, 1))]
    kept = sample_footage(find_footage([tmp_path]), zones=zones)
    assert sorted(np.unique(read_image(path)).item() for path in kept) == [30, 200]
    assert {path.stem[:5] for path in kept} == {"lot ("}


def test_bad_footage_is_named(tmp_path, caplog):
    with pytest.raises(EdgeNsvmError, match="gone: no such file"):
        find_footage([tmp_path / "gone"])
    with pytest.raises(EdgeNsvmError, match="holds no photos or videos"):
        find_footage([tmp_path])
    (tmp_path / "cut.mp4").write_bytes(b"no video")
    with pytest.raises(EdgeNsvmError, match=r"can be read, such as .*cut\.mp4"):
        sample_footage(find_footage([tmp_path]))
    cv2.imwrite(str(tmp_path / "good.png"), grey(9))
    assert sample_footage(find_footage([tmp_path])) == [tmp_path / "good.png"]
    assert "cut.mp4" in caplog.text


@pytest.mark.parametrize("names", [("a.avi", "b.avi"), ("1/clip.avi", "2/clip.avi")])
def test_a_clip_in_a_class_folder_stays_on_one_side_of_validation(tmp_path, names):
    write_photos(tmp_path, ("checks", "dots"), count=3)
    for label in ("dots", "stripes"):
        for first, name in zip((10, 20), names, strict=True):
            (tmp_path / label / name).parent.mkdir(parents=True, exist_ok=True)
            frames = [photo(label, first + n, 64, 48) for n in range(5)]
            encode(tmp_path / label / name, frames, "mjpeg")
    trained = train(tmp_path)
    assert trained.model.photo_counts == (3, 13, 10)
    for fold in trained.folds:
        taught, held_out = (
            {trained.dataset.paths[e.index].parent for e in side}
            for side in (fold.taught, fold.held_out)
        )
        assert all(folder.is_relative_to(tmp_path) for folder in taught & held_out)


def test_pictures_of_zones_are_not_cut_again(tmp_path):
    (tmp_path / "gate").mkdir()
    for seed, name in enumerate(("snapshot-1.zone-gate.jpg", "gate/frame-1.png", "frame.jpg")):
        cv2.imwrite(str(tmp_path / name), photo("dots", seed))
    zones = [Zone.from_crop("gate", (0, 0, 0.5, 0.5))]
    shapes = [read_image(p).shape for p in sample_footage(find_footage([tmp_path]), zones=zones)]
    assert sorted(shapes) == [(60, 80, 3), (120, 160, 3), (120, 160, 3)]
