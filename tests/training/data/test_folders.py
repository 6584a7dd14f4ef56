import json
import logging
import os
import subprocess
import sys

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.data.folders import read_classes
from tests.pictures.test_folders import touch


def fill(root, *folders):
    touch(root, *(f"{folder}/1.jpg" for folder in folders))
    return root


def test_sub_folders_count_and_junk_is_no_class(tmp_path):
    fill(tmp_path, "a", "a/monday", "b", ".ipynb_checkpoints", "__MACOSX/a", ".trash")
    touch(tmp_path, ".DS_Store", "notes.txt", "cover.jpg")
    data = read_classes(tmp_path, "train")
    assert (data.classes, data.labels) == (("a", "b"), (0, 0, 1))
    assert data.paths[1] == tmp_path / "a/monday/1.jpg"


@pytest.mark.parametrize(
    ("parts", "test"),
    [
        (("train", "test"), "test"),
        (("Train", "Test"), "Test"),
        (("train", "val"), "val"),
        (("train", "valid", "test"), "test"),
        (("train", "test", "annotations"), "test"),
    ],
)
def test_a_split_folder_gives_the_matching_part_and_says_so(tmp_path, caplog, parts, test):
    caplog.set_level(logging.INFO, "edge_nsvm")
    fill(tmp_path, *(f"{part}/{name}" for part in parts for name in "ab"))
    for split, part in (("train", parts[0]), ("test", test)):
        data = read_classes(tmp_path, split)
        assert data.paths == (tmp_path / part / "a/1.jpg", tmp_path / part / "b/1.jpg")
        assert f"as class folders, from {tmp_path / part}" in caplog.text


@pytest.mark.parametrize(
    "classes", [("bus", "train"), ("invalid", "valid"), ("bus", "test", "train")]
)
def test_a_class_may_be_named_like_a_part(tmp_path, classes):
    assert read_classes(fill(tmp_path, *classes), "train").classes == classes


@pytest.mark.parametrize(
    ("folders", "split", "cause"),
    [
        ((), "train", "no photos found"),
        ((".",), "test", "not in class folders"),
        (("cats",), "train", "'cats' is the only class.*--task anomaly"),
        (("train", "test"), "train", "train: the photos are not in class folders"),
        (("train/a", "train/b"), "test", "no test/ folder"),
    ],
)
def test_a_wrong_layout_is_named_as_the_cause(tmp_path, folders, split, cause):
    with pytest.raises(EdgeNsvmError, match=cause):
        read_classes(fill(tmp_path, *folders), split)


def test_an_empty_class_stops_training_but_not_testing(tmp_path, caplog):
    touch(fill(tmp_path, "b", "c"), "a/.DS_Store", "a/Thumbs.db")
    with pytest.raises(EdgeNsvmError, match="the class 'a' is empty"):
        read_classes(tmp_path, "train")
    data = read_classes(tmp_path, "test")
    assert (data.classes, data.labels) == (("b", "c"), (0, 1))
    assert "a: it holds no photos" in caplog.text


def test_a_folder_of_notes_is_named_and_is_no_class(tmp_path, caplog):
    touch(fill(tmp_path, "a"), "notes/plan.txt")
    with pytest.raises(EdgeNsvmError, match="'a' is the only class"):
        read_classes(tmp_path, "train")
    assert read_classes(fill(tmp_path, "b"), "train").classes == ("a", "b")
    assert "notes: it holds no photos" in caplog.text


@pytest.mark.parametrize("utf8_mode", ["0", "1"])
def test_class_names_are_proper_text_in_a_c_locale(tmp_path, utf8_mode):
    names = ["9", "10", "Grüne Äpfel", 'a,b "c"', "猫"]
    script = (
        "import json, pathlib; from edge_nsvm.training.data.folders import read_classes\n"
        "data = read_classes(pathlib.Path(), 'train')\n"
        "assert all(path.exists() for path in data.paths); print(json.dumps(data.classes))"
    )
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": utf8_mode, "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=fill(tmp_path, *names), env=env
    )
    assert json.loads(printed) == names
