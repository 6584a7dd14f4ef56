from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm.benchmarks.reproduce.voc import eleven_point_ap, read_voc
from edge_nsvm.common.errors import EdgeNsvmError

# The development kit pads a label to two characters.
FILES = {
    "trainval.txt": "000005\n000007\n000009\n",
    "car_trainval.txt": "000005 -1\n000007  1\n000009  0\n",
    "car_train.txt": "000005 -1\n",
    "person_trainval.txt": "\ufeff000009  1\r\n000005 -1\r\n000007  1\r\n\r\n",
    "._car_trainval.txt": "\0",
    "car_test.txt": "000001  1\n000002 -1\n",
    "person_test.txt": "000001  0\n000002  1\n",
}


def write_voc(folder, **changes):
    (folder / "ImageSets/Main").mkdir(parents=True)
    (folder / "JPEGImages").mkdir()
    for number in (1, 2, 5, 7, 9):
        (folder / "JPEGImages" / f"{number:06}.jpg").touch()
    for name, text in (FILES | {f"{key}.txt": text for key, text in changes.items()}).items():
        if text is not None:
            (folder / "ImageSets/Main" / name).write_bytes(text.encode())
    return folder


def test_an_image_has_a_sign_for_each_class(tmp_path):
    train, test = read_voc(write_voc(tmp_path))
    assert train.classes == ("car", "person")
    assert train.paths == tuple(tmp_path / f"JPEGImages/00000{n}.jpg" for n in (5, 7, 9))
    assert train.signs.tolist() == [[-1, -1], [1, 1], [0, 1]]
    assert test.signs.tolist() == [[1, 0], [-1, 1]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"car_test": "000001 1\n000002 2\n"}, r"car_test.txt:2: expected an image and 1, 0 or -1"),
        ({"car_test": "000001\n"}, "expected an image"),
        ({"car_test": "000001 1\n000001 1\n"}, "listed twice"),
        ({"car_test": "000001 1\n"}, "only one of this and car_test.txt lists 000002"),
        ({"car_test": "000001 0\n000002 0\n"}, "withheld"),
        ({"car_test": None}, "car_test.txt: cannot read"),
        ({"car_test": "3 1", "person_test": "3 1"}, r"no image .*3\.jpg"),
        ({"car_trainval": None, "person_trainval": None}, "no <class>_trainval.txt"),
    ],
)
def test_a_faulty_set_is_refused_with_the_cause(tmp_path, changes, message):
    with pytest.raises(EdgeNsvmError, match=message):
        read_voc(write_voc(tmp_path, **changes))


def test_ap_of_a_ranking_worked_by_hand():
    # Precision is 1 up to recall 1/3 (four points), and 3/5 from there on (seven points).
    assert eleven_point_ap([1, -1, -1, 1, 1], [5, 4, 3, 2, 1]) == pytest.approx((4 + 7 * 0.6) / 11)


def test_difficult_images_count_neither_way():
    assert eleven_point_ap([0, 1, 0, 1, -1, 0], [6, 5, 4, 3, 2, 1]) == 1


def test_a_recall_of_exactly_three_tenths_reaches_its_point():
    signs = [1] * 3 + [-1] * 10 + [1] * 7
    assert eleven_point_ap(signs, range(20, 0, -1)) == pytest.approx((4 + 7 * 0.5) / 11)


@given(st.lists(st.tuples(st.sampled_from([-1, 0, 1]), st.integers(0, 9)), max_size=40))
def test_ap_follows_its_definition_with_ties_in_order(pairs):
    pairs = [*pairs, (1, 4)]
    ranked = [sign for sign, _ in sorted(pairs, key=lambda pair: -pair[1]) if sign]
    hits = [ranked[:n].count(1) for n in range(1, len(ranked) + 1)]
    curve = [(Fraction(hit, hits[-1]), hit / n) for n, hit in enumerate(hits, 1)]
    best = [max(p for recall, p in curve if recall >= Fraction(t, 10)) for t in range(11)]
    assert eleven_point_ap(*zip(*pairs, strict=True)) == pytest.approx(sum(best) / 11)


@pytest.mark.parametrize(("signs", "scores"), [([-1], [1]), ([1], [float("nan")]), ([1], [1, 2])])
def test_an_undefined_ap_is_refused(signs, scores):
    with pytest.raises(EdgeNsvmError, match="average precision needs"):
        eleven_point_ap(signs, scores)
