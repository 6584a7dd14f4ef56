from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge_nsvm.training.data.folds import split
from edge_nsvm.training.data.recordings import origins


def split_of(names):
    """Distinct photos, whose class is the first part of each name."""
    classes = sorted({name.split("/")[0] for name in names})
    labels = [classes.index(name.split("/")[0]) for name in names]
    prints = np.random.default_rng(0).integers(0, 256, (len(names), 64), np.uint8)
    parts = split([Path("2020-01-01", name) for name in names], prints, labels)
    for fold in parts.folds:
        assert set(fold.of(labels).taught) == set(labels)
    return parts, parts.scope(classes)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("2024-05-0{group}_08_00_{n:02}.jpg", "days"),
        ("IMG_2024050{group}_0800{n:02}.jpg", "days"),
        ("cam2024050{group}0800{n:02}.jpg", "days"),
        ("2024-05-0{group}/clip-{n}.png", "days"),
        ("bay {n}/take{group}-{n}.png", "recordings"),
        ("my-1-take{group}-3 (bay-{n}).png", "recordings"),
        ("2024-05-01_0{group}-00-00-{n}.jpg", "recordings"),
        ("take {group}/frame-{n}.png", "subfolders"),
    ],
)
def test_what_was_taken_together_stays_on_one_side(name, unit):
    made = [(c, group, n) for c in "ab" for group in range(1, 8) for n in range(6)]
    parts, scope = split_of([f"{c}/" + name.format(group=group, n=n) for c, group, n in made])
    assert f"whole {unit}" in scope
    assert ("one day" in scope) == name.startswith("2024-05-01")
    assert len(parts.folds) == 5
    for fold in parts.folds:
        taught, held = ({made[n][1] for n in side} for side in (fold.taught, fold.held_out))
        assert not taught & held


@pytest.mark.parametrize(
    ("name", "said"),
    [("photo-{n}.jpg", "No class is known"), ("2024-05-01_{n}.jpg", "from one day")],
)
def test_photos_of_one_sitting_are_split_singly_and_it_says_so(name, said):
    parts, scope = split_of([f"{c}/" + name.format(n=n) for c in "ab" for n in range(10)])
    assert [len(fold.held_out) for fold in parts.folds] == [4] * 5
    assert said in scope


def test_a_class_of_one_day_is_named_and_the_others_still_go_by_days():
    names = [f"a/2024-05-0{day}_{n}.jpg" for day in (1, 2) for n in range(8)]
    parts, scope = split_of(names + [f"b/2024-05-01_{n}.jpg" for n in range(10)])
    assert parts.units == ("days", "")
    assert "except of 'b'" in scope


def test_the_day_comes_from_exif_where_the_name_has_none(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2023:11:05 18:02:00"
    paths = [tmp_path / name for name in ("IMG_1.jpg", "2024-01-02.jpg", "missing.jpg")]
    for path in paths[:2]:
        Image.new("RGB", (8, 8)).save(path, exif=exif)
    assert [each.day for each in origins(paths, [0, 0, 1])] == ["2023-11-05", "2024-01-02", ""]


def test_photos_without_labels_are_held_out_by_days():
    days = [day for day in range(1, 7) for _ in range(4)]
    paths = [Path(f"2024-05-0{day}_{n}.jpg") for n, day in enumerate(days)]
    parts = split(paths, np.random.default_rng(0).integers(0, 256, (24, 64)), count=3)
    assert [len(set(fold.of(days).held_out)) for fold in parts.folds] == [2, 2, 2]
    assert sorted(n for fold in parts.folds for n in fold.held_out) == list(range(24))
    assert "whole days, of 6" in parts.scope()


def test_near_duplicates_without_labels_stay_together():
    prints = np.tile(np.random.default_rng(0).integers(0, 256, (9, 64)), (2, 1))
    parts = split([Path(f"{n}.jpg") for n in range(18)], prints, count=3)
    for fold in parts.folds:
        assert not {n % 9 for n in fold.taught} & {n % 9 for n in fold.held_out}
    assert parts.scope().startswith("The photos are not known")
