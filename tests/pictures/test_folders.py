import os

import cv2
import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.folders import as_taught, composed, list_images
from tests.support import photo


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(folder):
    return [str(path.relative_to(folder)) for path in list_images(folder)]


def test_photos_are_found_in_any_case_and_depth_and_in_natural_order(tmp_path):
    names = ["2.JPG", "10.jpeg", "a.WebP", "day.jpg/1.png", "day.jpg/deep/x.TIFF", "phone.HEIC"]
    touch(tmp_path, *reversed(names))
    assert listed(tmp_path) == names


def test_what_other_programs_leave_is_no_photo(tmp_path):
    touch(tmp_path, "a.jpg", ".DS_Store", "._a.jpg", "Thumbs.db", "desktop.ini", "notes.txt")
    touch(tmp_path, ".ipynb_checkpoints/a.jpg", "__MACOSX/a.jpg", "@eaDir/a.jpg/thumb.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert listed(tmp_path) == ["a.jpg"]


def test_a_photo_is_found_by_its_content_whatever_its_name(tmp_path):
    jpeg = cv2.imencode(".jpg", photo("dots", 0))[1].tobytes()
    for name in ("no suffix", "photo.jpg_large", "a.evidence.jpg"):
        (tmp_path / name).write_bytes(jpeg)
    (tmp_path / "video.mjpeg").write_bytes(jpeg * 3)
    (tmp_path / "notes").write_text("Taken on Monday: glass\n")
    assert listed(tmp_path) == ["no suffix", "photo.jpg_large"]


def test_a_class_is_matched_however_its_accents_are_stored():
    assert as_taught("ge\u00f6ffnet", ["zu", "geo\u0308ffnet"]) == "geo\u0308ffnet"
    assert as_taught("geo\u0308ffnet", ["ge\u00f6ffnet"]) == "ge\u00f6ffnet"
    assert as_taught("offen", ["zu"]) == "offen"


def test_a_hidden_folder_is_read_when_asked_for(tmp_path):
    touch(tmp_path, ".cache/a.jpg")
    assert listed(tmp_path / ".cache") == ["a.jpg"]


def test_links_are_followed_but_never_round_a_loop_or_into_other_classes(tmp_path):
    touch(tmp_path, "set/cats/a.jpg", "set/dogs/b.jpg", "more/c.jpg")
    links = {"here": ".", "up": "..", "self": "self", "more": "../../more", "gone.jpg": "nowhere"}
    for name, target in links.items():
        (tmp_path / "set/cats" / name).symlink_to(target)
    assert listed(tmp_path / "set/cats") == ["a.jpg", "gone.jpg", "more/c.jpg"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(EdgeNsvmError, match=r"gone: .*No such file"):
        list_images(tmp_path / "gone")


def test_names_that_are_not_utf8_stay_distinct_and_printable():
    assert composed(b"Gr\xfcn".decode("utf-8", "surrogateescape")) == r"Gr\xfcn"
