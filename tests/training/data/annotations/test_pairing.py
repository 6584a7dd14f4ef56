"""Which photo a mark lands on, and which part that photo is in."""

import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.training.data.annotations.folder import read_marked, unmarked
from tests.training.data.annotations.test_formats import (
    BOXES,
    coco_content,
    photo,
    voc_text,
    write,
    yolo_text,
)


def counts(root, split="train", data=None):
    marked = read_marked(data or root, split)
    return {each.path.relative_to(root).as_posix(): len(each.marks) for each in marked}


@pytest.mark.parametrize(
    ("photos", "marks"),
    [
        ("{}", "{}"),
        ("images/{}", "labels/{}"),
        ("{}/JPEGImages", "{}/Annotations"),
        ("{}_images", "export/{}_labels"),
    ],
)
@pytest.mark.parametrize("others", [[], ["2.jpg"]])
def test_a_mark_whose_photo_is_gone_stays_off_its_namesake(tmp_path, photos, marks, others, caplog):
    monday, tuesday = (photos.format(day) for day in ("monday", "tuesday"))
    names = [f"{tuesday}/1.jpg", f"{tuesday}/3.jpg", *(f"{monday}/{name}" for name in others)]
    for name in names:
        photo(tmp_path / name)
    write(tmp_path / marks.format("monday") / "1.xml", voc_text(name="1.jpg"))
    write(tmp_path / marks.format("tuesday") / "3.xml", voc_text(name="3.jpg"))
    assert counts(tmp_path) == dict.fromkeys(names, 0) | {names[1]: 2}
    assert "'1.jpg' is missing" in caplog.text


def test_photos_of_one_name_keep_their_own_marks(tmp_path):
    folders = {"1/2": 1, "2/1": 2, "1": 0, "1/1": 1}
    for folder, count in folders.items():
        photo(tmp_path / "images" / folder / "a.jpg")
        write(tmp_path / "labels" / folder / "a.xml", voc_text(BOXES[:count]))
    assert counts(tmp_path) == {f"images/{name}/a.jpg": n for name, n in folders.items()}


def test_each_coco_file_of_cvat_marks_its_own_subset(tmp_path):
    photo(tmp_path / "images/north/a.jpg"), photo(tmp_path / "images/south/a.jpg")
    write(tmp_path / "annotations/instances_south.json", coco_content())
    assert counts(tmp_path) == {"images/north/a.jpg": 0, "images/south/a.jpg": 2}


def test_a_copied_file_that_names_another_photo_is_left_out(tmp_path):
    photo(tmp_path / "a.jpg"), write(tmp_path / "a.xml", voc_text(BOXES[:1]))
    write(tmp_path / "gone.xml", voc_text(name="a.jpg"))
    assert counts(tmp_path) == {"a.jpg": 1}


def test_a_name_that_two_photos_have_stops_the_command(tmp_path):
    photo(tmp_path / "one/a.jpg"), photo(tmp_path / "two/a.jpg")
    write(tmp_path / "all.json", coco_content())
    with pytest.raises(EdgeNsvmError, match=r"could be .*one/a\.jpg or .*two/a\.jpg"):
        counts(tmp_path)


def test_files_that_disagree_stop_the_command_unless_one_is_given(tmp_path):
    photo(tmp_path / "a.jpg"), write(tmp_path / "a.xml", voc_text(BOXES[:1]))
    write(tmp_path / "export/all.json", coco_content())
    with pytest.raises(EdgeNsvmError, match=r"marked twice.*a\.xml and in .*all\.json"):
        counts(tmp_path)
    assert counts(tmp_path, data=tmp_path / "export/all.json") == {"a.jpg": 2}


@pytest.mark.parametrize(
    "files",
    [
        {"ImageSets/Main/Train.txt": "a", "ImageSets/Main/Validation.txt": "b"},
        {"train.txt": "data/images/one/a.jpg\nimages/two/b.jpg", "valid.txt": "./images/two/b.jpg"},
        {"data.yaml": "path: /home/me/set\ntrain: images/one\nval: [../images/two]"},
        {"data.yaml": "train: images\nval: held.txt", "held.txt": "images/two/b.jpg"},
        {"val.txt": "images/two/b.jpg masks/b.png"},
        {"all.csv": "image,x,y,split\nb.jpg,,,test"},
        {"all.xml": '<annotations><image name="b.jpg" subset="Test"/></annotations>'},
    ],
)
def test_a_test_photo_is_never_trained_on(tmp_path, files):
    for name in ("one/a", "two/b"):
        photo(tmp_path / f"images/{name}.jpg"), write(tmp_path / f"labels/{name}.txt", yolo_text())
    for name, text in files.items():
        write(tmp_path / name, text)
    assert counts(tmp_path) == {"images/one/a.jpg": 2}
    assert counts(tmp_path, "test") == {"images/two/b.jpg": 2}


def test_a_teaching_folders_unmarked_photos_wait_and_are_not_empty(tmp_path):
    paths = [photo(tmp_path / f"{name}.jpg") for name in "abc"]
    write(tmp_path / ".task", "locate")
    assert unmarked(tmp_path) == paths
    write(tmp_path / "a.xml", voc_text()), write(tmp_path / "b.json", {"shapes": []})
    assert (counts(tmp_path), unmarked(tmp_path)) == ({"a.jpg": 2, "b.jpg": 0}, paths[2:])


def test_a_val_that_repeats_the_training_photos_is_no_part(tmp_path):
    (
        photo(tmp_path / "test-rig/images/a.jpg"),
        write(tmp_path / "test-rig/labels/a.txt", yolo_text()),
    )
    write(tmp_path / "test-rig/data.yaml", "train: images\nval: images\nnames: [nut, bolt]")
    assert counts(tmp_path) == {"test-rig/images/a.jpg": 2}


def test_marks_on_test_photos_alone_are_trained_on_only_if_their_folder_is_given(tmp_path):
    photo(tmp_path / "train/b.jpg"), photo(tmp_path / "test/a.jpg")
    (
        write(tmp_path / "test/a.txt", yolo_text()),
        write(tmp_path / "data.yaml", "val: test\nnames: [nut, bolt]"),
    )
    with pytest.raises(EdgeNsvmError, match="only its test photos have marks"):
        counts(tmp_path)
    assert [m.label for m in read_marked(tmp_path / "test", "train")[0].marks] == ["nut", "bolt"]
