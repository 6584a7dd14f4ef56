import os
import resource

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.tasks.locate.points import Point, read_points
from edge_nsvm.training.tasks.locate.store import ObjectStore
from edge_nsvm.training.teach.folder import open_folder
from edge_nsvm.training.teach.history import ANYONE
from edge_nsvm.training.teach.model_file import photos_digest
from tests.heads import write_trays
from tests.live.fakes import grey, jpeg_of

JPEG = jpeg_of(grey(90))


@pytest.fixture
def store(tmp_path):
    store = ObjectStore(tmp_path)
    nut, bolt = store.add_class("nut"), store.add_class("bolt")
    store.mark(("a.jpg", JPEG), [(nut, 0.25, 0.5), (nut, 0.5, 0.5), (bolt, 0.75, 0.5)], ANYONE)
    store.mark(("b.jpg", JPEG), [], ANYONE)
    return store


def counts(store):
    return {shelf.name: (shelf.objects, len(shelf.photos)) for shelf in store.classes()}


def test_classes_are_the_labels_of_the_points_and_every_change_can_be_undone(store, tmp_path):
    before = counts(store), photos_digest(store.classes())
    assert before[0] == {"bolt": (1, 1), "nut": (2, 1), "nothing": (0, 1)}
    bolt, nut, _ = store.classes()
    store.rename_class(nut.key, "washer")
    store.delete_class(bolt.key)
    assert read_points(tmp_path / "a.jpg") == [Point("washer", x, 0.5) for x in (0.25, 0.5)]
    washer = store.classes()[0]
    store.mark(tmp_path / "a.jpg", [(washer.key, 0.5, 0.25)], ANYONE)
    store.delete_photos(washer.key, list(store.shelf(washer.key).photos))
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["b.jpg", "b.json"]
    for _ in range(4):
        store.undo()
    assert (counts(store), photos_digest(store.classes())) == before


def test_an_upload_is_not_learned_until_it_is_marked(store, tmp_path):
    nut = store.classes()[1]
    store.add_photo(nut.key, JPEG, "a.jpg")
    assert len(list_images(tmp_path)) == 2
    (upload,) = store.unlabelled().photos.values()
    store.mark(upload, [(nut.key, 0.5, 0.5)], ANYONE)
    assert (counts(store)["nut"], store.unlabelled().photos) == ((3, 2), {})


def test_another_tools_boxes_are_counted_and_left_alone(tmp_path):
    store = ObjectStore(write_trays(tmp_path, [0, 1, 2]))
    assert counts(store) == {"bean": (4, 2), "berry": (2, 1), "nothing": (0, 1)}
    bean = store.classes()[0].key
    with pytest.raises(EdgeNsvmError, match="another tool"):
        store.mark(tmp_path / "1.png", [], ANYONE)
    with pytest.raises(EdgeNsvmError, match="another tool"):
        store.rename_class(bean, "pea")


def test_a_photo_in_the_folder_is_unlabelled_until_someone_says_nothing_is_there(store, tmp_path):
    (tmp_path / "c.jpg").write_bytes(JPEG)
    store = ObjectStore(tmp_path)
    assert counts(store)["nothing"] == (0, 1)
    (bare,) = store.unlabelled().photos.values()
    store.mark(bare, [], ANYONE)
    assert (counts(store)["nothing"], store.unlabelled().photos) == ((0, 2), {})


def test_a_photos_marks_are_there_at_every_step_of_a_change(store, tmp_path, monkeypatch):
    seen = []

    def watched(move):
        def watching(*paths):
            move(*paths)
            seen.append(len(read_points(tmp_path / "a.jpg")))

        return watching

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    bolt, nut, _ = store.classes()
    store.rename_class(nut.key, "washer")
    store.mark(tmp_path / "a.jpg", [(bolt.key, 0.5, 0.5)], ANYONE)
    store.undo()
    assert set(seen) == {1, 3}


def test_a_renaming_that_fills_the_disk_half_way_changes_nothing(store, tmp_path):
    nut = store.classes()[1].key
    store.mark(("c.jpg", JPEG), [(nut, n / 99, 0.5) for n in range(99)], ANYONE)
    before, limits = counts(store), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(EdgeNsvmError, match="cannot write"):
            store.rename_class(nut, "washer")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert counts(store) == before


def test_training_learns_only_the_photos_that_someone_has_marked(store, tmp_path):
    (tmp_path / "c.jpg").write_bytes(JPEG)
    open_folder(tmp_path, tmp_path / "model.nsvm", None, "locate")
    assert [each.path.name for each in read_marked(tmp_path, "train")] == ["a.jpg", "b.jpg"]
