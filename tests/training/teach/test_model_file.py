import shutil
import time
from dataclasses import replace

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.teach.model_file import KEPT_MODELS, ModelFile, photos_digest
from edge_nsvm.training.teach.store import PhotoStore
from tests.support import write_photos


@pytest.fixture
def taught(tmp_path, photos, model_path):
    """A folder with a file that training skipped, and the model that `train` then wrote."""
    data = shutil.copytree(photos, tmp_path / "photos")
    (data / "dots" / "broken.jpg").write_bytes(b"notes")
    shutil.copy(model_path, tmp_path / "model.nsvm")
    return data


def opened(data):
    store = PhotoStore(data)
    file = ModelFile(store, data.parent / "model.nsvm", named=False)
    return file, lambda: file.standing(photos_digest(store.classes()))


@pytest.mark.parametrize("receipted", [False, True])
def test_other_photos_in_the_same_numbers_outdate_the_model_also_after_a_restart(taught, receipted):
    file, standing = opened(taught)
    if receipted:
        file.save(file.model, file.path, photos_digest(PhotoStore(taught).classes()), plain=False)
    assert (file.path.name, standing(), opened(taught)[1]()) == ("model.nsvm", "current", "current")
    time.sleep(0.02)
    (taught / "dots" / "0.png").write_bytes((taught / "dots" / "1.png").read_bytes())
    assert standing() == opened(taught)[1]() == "outdated"


def test_a_model_file_that_changes_behind_the_page_is_noticed(taught):
    file, standing = opened(taught)
    file.path.write_bytes(b"other")
    assert standing() == "replaced"
    file.path.unlink()
    assert standing() == "deleted"


@pytest.mark.parametrize("count", [0, 3])
def test_another_folders_model_is_left_alone_unless_it_is_named(taught, tmp_path, count):
    other = write_photos(tmp_path / "door", count=count, first_seed=100)
    file, standing = opened(other)
    assert (file.path.name, file.model, standing()) == ("door.nsvm", None, "untrained")
    assert ModelFile(PhotoStore(other), tmp_path / "model.nsvm", named=True).model


def test_a_models_options_are_kept_unless_the_page_trained_it_with_none(taught):
    file, _ = opened(taught)
    assert file.has_options("classify") and not file.has_options("locate")
    file.save(file.model, file.path, "photos", plain=True)
    assert not opened(taught)[0].has_options("classify")


def test_the_last_few_models_are_kept_and_gone_back_to_in_turn_also_after_a_restart(taught):
    file, _ = opened(taught)
    for number in range(KEPT_MODELS + 3):
        file.save(replace(file.model, validation_accuracy=number / 100), file.path, "x", plain=True)
    for number in reversed(range(2, KEPT_MODELS + 2)):
        opened(taught)[0].go_back()
        assert opened(taught)[0].model.validation_accuracy == pytest.approx(number / 100)
    with pytest.raises(EdgeNsvmError, match="no earlier model"):
        file.go_back()
