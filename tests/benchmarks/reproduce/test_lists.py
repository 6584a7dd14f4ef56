import pytest

from edge_nsvm.benchmarks.reproduce.lists import read_lists
from edge_nsvm.common.errors import EdgeNsvmError

IMAGES = ["kitchen/int474.jpg", "kitchen/a b.jpg", "猫/1.jpg", "猫/2.jpg", "loose.jpg"]


@pytest.fixture
def lists(tmp_path):
    for name in IMAGES:
        (tmp_path / "Images" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "Images" / name).touch()

    def read(train, test="猫/2.jpg\n", encoding="utf-8"):
        (tmp_path / "TrainImages.txt").write_bytes(train.encode(encoding))
        (tmp_path / "TestImages.txt").write_bytes(test.encode(encoding))
        return read_lists(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "猫/1.jpg\nkitchen/a b.jpg\n",
        "\ufeff猫\\1.jpg \r\n\r\nkitchen\\a b.jpg",
        "./猫/1.jpg\t\rkitchen/a b.jpg\r",
    ],
)
def test_the_class_is_the_folder_as_in_mit_67(lists, tmp_path, text):
    train, test = lists(text)
    assert train.classes == test.classes == ("kitchen", "猫")
    assert train.paths == (tmp_path / "Images/猫/1.jpg", tmp_path / "Images/kitchen/a b.jpg")
    assert train.signs.tolist() == [[-1, 1], [1, -1]]
    assert test.signs.tolist() == [[-1, 1]]


def test_labels_after_tabs_may_be_several_none_or_unknown(lists):
    train, test = lists("loose.jpg\tarms bent\tyoung\n猫/1.jpg\n", "猫/2.jpg\t?young\tarms bent")
    assert train.classes == ("arms bent", "young")
    assert train.signs.tolist() == [[1, 1], [-1, -1]]
    assert test.signs.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ("猫/1.jpg\n猫/3.jpg", r"TrainImages.txt:2: there is no image .*3\.jpg"),
        ("猫/1.jpg\n猫/1.jpg", "listed twice"),
        ("猫/2.jpg", "is in TrainImages.txt too"),
        ("kitchen/int474.jpg", "'猫' is not in TrainImages.txt"),
        ("loose.jpg", "needs a class folder"),
        (" \n", "empty"),
        ("x" * 5000, "there is no image"),
    ],
    ids=range(7),
)
def test_a_faulty_list_is_refused_with_the_cause(lists, train, message):
    with pytest.raises(EdgeNsvmError, match=message):
        lists(train)


def test_other_encodings_and_missing_lists_are_named(lists, tmp_path):
    with pytest.raises(EdgeNsvmError, match="no lists found"):
        read_lists(tmp_path)
    with pytest.raises(EdgeNsvmError, match="Save it as UTF-8"):
        lists("猫/1.jpg", encoding="utf-16")
