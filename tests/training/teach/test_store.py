import errno
import tempfile
from contextlib import suppress
from pathlib import Path

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.teach.history import Author
from edge_nsvm.training.teach.store import PhotoStore
from tests.live.fakes import ODD_NAMES, grey, jpeg_of
from tests.support import write_photos

JPEG = jpeg_of(grey(90))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def store(tmp_path):
    return PhotoStore(write_photos(tmp_path, ("a", "b"), count=3))


def test_training_reads_back_the_names_that_were_typed(tmp_path):
    store, names = PhotoStore(tmp_path / "new" / "photos"), {*ODD_NAMES, "<b>x", "😀" * 60}
    for name in names:
        store.add_photo(store.add_class(f" {name} "), JPEG)
    assert set(read_classes(tmp_path / "new" / "photos", "train").classes) == names


@pytest.mark.parametrize(
    "name",
    [
        *("", " ", ".", "..", "../up", "x/y", "x\\y", "x\0", "x\ny", "\udcff", "x" * 61),
        *(".trash", "__MACOSX", "Thumbs.db", "train", "Test", "A"),
    ],
)
def test_a_name_that_would_not_be_a_class_of_its_own_is_refused(store, tmp_path, name):
    before = set(tmp_path.rglob("*"))
    with pytest.raises(EdgeNsvmError):
        store.add_class(name)
    with pytest.raises(EdgeNsvmError):
        store.rename_class(store.classes()[1].key, name)
    assert set(tmp_path.rglob("*")) == before


@given(st.text(st.sampled_from("./\\ a猫\0~")) | st.text())
def test_no_name_of_a_class_or_an_upload_leads_out_of_its_folder(name):
    with tempfile.TemporaryDirectory() as outer:
        data = Path(outer, "data")
        store = PhotoStore(data)
        store.add_photo(store.add_class("plain"), JPEG, name)
        with suppress(EdgeNsvmError):
            store.add_photo(store.add_class(name), JPEG)
        assert [len(shelf.photos) for shelf in store.classes()] == [1] * len(contents(Path(outer)))
        assert {path.parent.parent for path in contents(Path(outer))} == {data}


def test_every_change_can_be_undone_in_turn(store, tmp_path):
    before, (a, b) = contents(tmp_path), store.classes()
    first, *others = a.photos
    store.delete_photos(a.key, [first])
    store.move_photos(a.key, others, b.key)  # Onto photos of the same names.
    assert [len(shelf.photos) for shelf in store.classes()] == [0, 5]
    store.rename_class(a.key, "c")
    store.delete_class(b.key)
    assert [shelf.name for shelf in store.classes()] == ["c"]
    assert sorted(contents(tmp_path).values()) == sorted(before.values())
    while store.last_change:
        store.undo()
    assert contents(tmp_path) == before
    assert not store.trash_folder.exists()


def test_undoing_overwrites_no_newer_class(store):
    store.delete_class(store.classes()[0].key)
    store.add_photo(store.add_class("a"), JPEG)
    store.undo()
    counts = {shelf.name: len(shelf.photos) for shelf in store.classes()}
    assert counts == {"a": 1, "a-2": 3, "b": 3}


def test_emptying_the_trash_erases_only_what_was_deleted(store, tmp_path):
    store.delete_class(store.classes()[0].key)
    store.empty_trash()
    assert {path.parent.name for path in contents(tmp_path)} == {"b"}
    assert store.last_change is None


def test_an_upload_is_kept_as_it_is_or_refused_by_name(store, tmp_path):
    key, png = store.classes()[0].key, cv2.imencode(".png", grey(9))[1].tobytes()
    before = contents(tmp_path)
    for content in (b"", b"notes", JPEG[:100], JPEG[:-20]):
        with pytest.raises(EdgeNsvmError, match=r"^IMG 1\.jpg: "):
            store.add_photo(key, content, "IMG 1.jpg")
    assert contents(tmp_path) == before
    store.add_photo(key, png, "IMG 1.heic")
    (added,) = contents(tmp_path).keys() - before.keys()
    assert added.name.endswith("IMG_1.png") and added.read_bytes() == png


def test_doubtful_frames_on_another_disk_can_be_labelled(tmp_path, monkeypatch):
    def rename(self, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    frame = tmp_path / "doubtful-20260101T000000.000000Z.jpg"
    frame.write_bytes(JPEG)
    store = PhotoStore(tmp_path / "photos", doubtful=tmp_path)
    monkeypatch.setattr(Path, "rename", rename)
    store.move_photos(store.doubtful().key, list(store.doubtful().photos), store.add_class("a"))
    assert contents(tmp_path) == {tmp_path / "photos" / "a" / frame.name: JPEG}


def test_a_split_data_set_is_taught_in_its_training_part(tmp_path):
    for part in ("train", "test"):
        write_photos(tmp_path / part, ("a", "b"), count=1)
    store = PhotoStore(tmp_path)
    store.add_photo(store.add_class("c"), JPEG)
    assert read_classes(tmp_path, "train").classes == ("a", "b", "c")


def test_every_part_of_a_split_data_set_follows_a_class(tmp_path):
    for part in ("train", "valid", "test"):
        write_photos(tmp_path / part, ("a", "b"), count=1)
    (tmp_path / "test" / "other").mkdir()
    store, before = PhotoStore(tmp_path), contents(tmp_path)
    a, b = store.classes()
    with pytest.raises(EdgeNsvmError, match="already a class named 'other'"):
        store.rename_class(a.key, "other")
    store.rename_class(a.key, "c")
    store.delete_class(b.key)
    assert [path.parent.name for path in list_images(tmp_path)] == ["c"] * 3
    store.undo()
    store.undo()
    assert contents(tmp_path) == before


def test_a_tab_undoes_its_own_step_wherever_another_has_put_the_class(store):
    (a, b), one, two = store.classes(), Author("one"), Author("two")
    store.delete_photos(a.key, list(a.photos)[:2], one)
    store.rename_class(a.key, "c", two)
    assert store.undoable(one) == "Deleted 2 photos"
    store.undo(one)
    assert {shelf.name: len(shelf.photos) for shelf in store.classes()} == {"b": 3, "c": 3}
    store.move_photos(a.key, list(a.photos), b.key, one)
    store.delete_photos(b.key, list(store.shelf(b.key).photos), two)
    with pytest.raises(EdgeNsvmError, match="another tab"):
        store.undo(one)
