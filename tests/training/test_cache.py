import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge_nsvm.pictures.frames import View
from edge_nsvm.training import cache, train
from edge_nsvm.training import photos as reading
from tests.support import write_photos


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_NSVM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def decoded(monkeypatch):
    """The photos whose features are worked out."""
    paths, read_image = set(), reading.read_image

    def read(path, **options):
        paths.add(path)
        return read_image(path, **options)

    monkeypatch.setattr(reading, "read_image", read)
    return paths


def model_bytes(data, **options):
    train(data, output=(path := data.parent / "model.nsvm"), profile="tiny", **options)
    return path.read_bytes()


def test_only_new_and_changed_photos_are_read_again_and_the_model_is_the_same(
    tmp_path, folder, decoded
):
    data = write_photos(tmp_path / "photos")
    model_bytes(data)
    added, changed = data / "dots/9.png", data / "dots/7.png"
    cv2.imwrite(str(added), cv2.imread(str(changed))[::-1])
    cv2.imwrite(str(changed), cv2.imread(str(changed))[:, ::-1])
    decoded.clear()
    again = model_bytes(data)
    assert decoded == {added, changed}
    shutil.rmtree(folder)
    assert again == model_bytes(data)


@pytest.mark.parametrize("options", [{"seed": 1}, {"view": View(flip=True)}, {"any_angle": True}])
def test_other_settings_take_nothing_stale(tmp_path, folder, options):
    data = write_photos(tmp_path / "photos")
    usual, other = model_bytes(data), model_bytes(data, **options)
    shutil.rmtree(folder)
    assert usual != other == model_bytes(data, **options)


def test_an_unreadable_photo_is_named_once_in_every_training(tmp_path, caplog):
    data = write_photos(tmp_path / "photos")
    (data / "dots/00.png").write_bytes(b"")
    for trainings in (1, 2):
        model_bytes(data)
        assert caplog.text.count("00.png") == trainings


def test_the_oldest_entries_go_past_the_limit(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)

    def is_kept(key):
        computed = []
        with closing(cache.Cache()) as stored:
            stored.arrays(key, lambda: computed.append(key) or {"a": np.zeros(1000, np.uint8)})
        return not computed

    assert not any(is_kept(key) for key in range(5))
    assert [is_kept(key) for key in (4, 3, 2, 1)] == [True, True, True, False]


def test_a_damaged_entry_is_worked_out_again(folder):
    with closing(cache.Cache()) as stored:
        stored.arrays("key", lambda: {"a": np.arange(3)})
        with closing(sqlite3.connect(folder / "training.sqlite")) as database, database:
            (good,) = database.execute("SELECT arrays FROM entries").fetchone()
            database.execute("UPDATE entries SET arrays = ?", [good[:-1] + b"x"])
        assert stored.arrays("key", lambda: {"a": np.arange(2)})["a"].tolist() == [0, 1]


def test_a_damaged_file_is_replaced(folder):
    folder.mkdir()
    (folder / "training.sqlite").write_bytes(b"not a database" * 100)
    for size in (1, 2, 3):
        with closing(cache.Cache()) as stored:
            found = stored.arrays("key", lambda size=size: {"a": np.arange(size)})
    assert len(found["a"]) == 2
