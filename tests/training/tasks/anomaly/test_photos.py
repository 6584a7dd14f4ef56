import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from tests.pictures.test_folders import touch


def stems(data, split="train"):
    parts = read_parts(data, split)
    return ["".join(sorted(path.stem[-1] for path in each)) for each in (parts.good, parts.bad)]


@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (".", "bad"),
        ("monday", "NG"),
        ("ok_front", "def_front"),
        ("good parts", "bad parts"),
        ("OK_images", "NG_images"),
        ("normal_dir", "abnormal_dir"),
        ("NonDefective", "Defective"),
        ("defect-free", "chipped"),
        ("ok", "not_ok"),
        ("good", "almost good"),
        ("good", "missing_labels"),
        ("good/bad light", "bent/good side"),
        ("anomaly-project/0_good", "anomaly-project/1_cut"),
        ("anomaly/ok_front", "anomaly/def_front"),
        ("train/good", "train/cut"),
    ],
)
def test_folders_names_tell_good_photos_from_bad(tmp_path, good, bad, split):
    touch(tmp_path, f"{good}/1.jpg", f"{good}/2.jpg", f"{bad}/1.jpg")
    assert stems(tmp_path, split) == ["12", "1"]


@pytest.mark.parametrize(
    "folders",
    [("gut", "kaputt"), ("0", "1"), (".", "rayures"), ("a", "b", "bad"), ("chipped", "cracked")],
)
def test_siblings_that_cannot_be_told_apart_stop_the_command(tmp_path, folders):
    touch(tmp_path, *(f"train/{folder}/1.jpg" for folder in folders))
    with pytest.raises(EdgeNsvmError, match=f"'{folders[1]}'.*Name their folder 'good'"):
        stems(tmp_path)


def test_days_are_all_good_and_so_is_whatever_lies_in_good(tmp_path):
    touch(
        tmp_path, "days/2025-01-01/1.jpg", "days/2025-01-02/2.jpg", "good/a/1.jpg", "good/b/2.jpg"
    )
    assert stems(tmp_path / "days") == stems(tmp_path / "good") == ["12", ""]
    touch(tmp_path, "set/good/a/1.jpg", "set/good/b/2.jpg")
    assert stems(tmp_path / "set") == ["12", ""]


def test_nothing_is_good_beside_an_empty_good_folder(tmp_path):
    touch(tmp_path, "good/.keep", "chipped/1.jpg", "anomalous/2.jpg")
    assert stems(tmp_path) == ["", "12"]


def test_a_folder_of_mvtec_keeps_its_verdict_and_masks_when_given_alone(tmp_path):
    touch(tmp_path, "train/good/0.png", "test/good/0.png", "test/cut/0.png", "test/hole/0.png")
    touch(tmp_path, "ground_truth/cut/0_mask.png", "ground_truth/hole/0_mask.png")
    for folder in (".", "test", "test/hole"):
        masks = read_parts(tmp_path / folder, "test").masks
        assert masks[tmp_path / "test/hole/0.png"] == tmp_path / "ground_truth/hole/0_mask.png"
    assert stems(tmp_path / "test/hole", "test") == ["", "0"]
    assert stems(tmp_path / "test/good", "test") == stems(tmp_path) == ["0", ""]


def test_anomalib_tests_its_abnormal_photos_with_its_normal_test_photos(tmp_path):
    touch(tmp_path, "normal_dir/1.png", "normal_test_dir/2.png", "abnormal_dir/3.png")
    touch(tmp_path, "mask_dir/3.png")
    assert (stems(tmp_path), stems(tmp_path, "test")) == (["1", ""], ["2", "3"])
    assert list(read_parts(tmp_path, "test").masks.values()) == [tmp_path / "mask_dir/3.png"]


def test_a_table_or_the_photos_names_sort_one_folder(tmp_path):
    touch(
        tmp_path,
        "table/1.jpg",
        "table/2.jpg",
        *(f"names/{n}.jpg" for n in ("ok_1", "ok_2", "ng_3", "ng_4")),
    )
    (tmp_path / "table/labels.csv").write_text("file,label\n1.jpg,no anomaly\n2.jpg,anomaly")
    assert (stems(tmp_path / "table"), stems(tmp_path / "names")) == (["1", "2"], ["12", "34"])
