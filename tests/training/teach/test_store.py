import errno
import shutil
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
from edge_nsvm.training.teach.page import find_page
from edge_nsvm.training.teach.store import PhotoStore
from tests.live.fakes import ODD_NAMES, grey, jpeg_of, write_video
from tests.support import write_photos

JPEG = jpeg_of(grey(90))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def store(tmp_path):
    return PhotoStore(write_photos(tmp_path, ("a", "b"), count=3))


def test_training_reads_back_the_names_that_were_typed(tmp_path):
    store, names = PhotoStore(tmp_path / "new" / "photos"), {*ODD_NAMES, "<b>x", "😀" * 60}
    names |= {"train item", "test item"}
    for name in names:
        store.add_photo(store.add_class(f" {name} "), JPEG)
    assert set(read_classes(tmp_path / "new" / "photos", "train").classes) == names


@pytest.mark.parametrize(
    "name",
    [
        *("", " ", ".", "..", "../up", "x/y", "x\\y", "x\0", "x\ny", "\udcff", "x" * 61),
        *(".trash", "__MACOSX", "Thumbs.db", "train", "Test", "test set", "A"),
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
    after = {path for path in contents(tmp_path) if ".trash" not in path.parts}
    for _ in range(2):
        while store.undoable()[0]:
            store.undo()
        assert contents(tmp_path) == before
        assert not store.trash_folder.exists()
        while store.undoable()[1]:
            store.undo(again=True)
        assert {path for path in contents(tmp_path) if ".trash" not in path.parts} == after


def test_a_deleted_class_comes_back_under_its_name_and_joins_a_newer_one(store):
    def counts():
        return {shelf.name: len(shelf.photos) for shelf in store.classes()}

    store.delete_class(store.classes()[0].key)
    store.add_photo(store.add_class("a", Author("other")), JPEG, "0.png", Author("other"))
    store.undo()
    assert counts() == {"a": 4, "b": 3}
    store.undo(again=True)
    assert counts() == {"a": 1, "b": 3}


def test_an_undo_that_comes_twice_takes_back_one_change(store):
    a, b = store.classes()
    store.delete_photos(a.key, list(a.photos))
    store.delete_photos(b.key, list(b.photos))
    named = store.undoable()[0].id
    store.undo(id=named)
    with pytest.raises(EdgeNsvmError, match="nothing to undo"):
        store.undo(id=named)
    assert [len(shelf.photos) for shelf in store.classes()] == [0, 3]


def test_undo_leaves_alone_another_photo_that_has_taken_the_name(store, tmp_path):
    store.add_photo(store.classes()[0].key, JPEG, "new.jpg")
    (tmp_path / "a" / "new.jpg").write_bytes(other := jpeg_of(grey(9, 99, 99)))
    with pytest.raises(EdgeNsvmError, match="another tab or program"):
        store.undo()
    assert (tmp_path / "a" / "new.jpg").read_bytes() == other


def test_an_upload_that_is_sent_again_is_stored_once(store):
    for _ in range(2):
        store.add_photo(store.classes()[0].key, JPEG, "new.jpg")
    assert len(store.classes()[0].photos) == 4


def test_an_uploaded_archive_or_video_is_called_by_its_name(store, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    video = write_video(other / "clip.avi", [grey(9)] * 3)
    archive = Path(shutil.make_archive(other / "set", "zip", store.data))
    for path, cause in ((video, "a video"), (archive, "an archive")):
        with pytest.raises(EdgeNsvmError, match=f"^{path.name}: it is {cause}"):
            store.add_photo(store.classes()[0].key, path.read_bytes(), path.name)


def test_the_good_photos_keep_their_folder(tmp_path):
    store = find_page("anomaly").open(tmp_path, None)
    (good,) = store.classes()
    for change in (
        lambda: store.rename_class(good.key, "fine"),
        lambda: store.delete_class(good.key),
    ):
        with pytest.raises(EdgeNsvmError, match="needs the class 'good'"):
            change()


def test_emptying_the_trash_erases_only_what_was_deleted(store, tmp_path):
    store.delete_class(store.classes()[0].key)
    store.empty_trash()
    assert {path.parent.name for path in contents(tmp_path)} == {"b"}
    assert store.undoable() == (None, None)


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
    assert store.undoable(one)[0].text == "Deleted 2 photos"
    store.undo(one)
    assert {shelf.name: len(shelf.photos) for shelf in store.classes()} == {"b": 3, "c": 3}
    store.move_photos(a.key, list(a.photos), b.key, one)
    store.delete_photos(b.key, list(store.shelf(b.key).photos), two)
    with pytest.raises(EdgeNsvmError, match="another tab"):
        store.undo(one)
