from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from edge_nsvm.cli import cli
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training import train
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.distil.choice import group_by_look, most_informative, worth_labelling
from edge_nsvm.training.distil.labelling import unit
from tests.support import PATTERNS, write_photos


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("footage"), count=6, first_seed=50)


def test_suggestions_take_the_classes_in_turn_and_name_them(photos, footage):
    chosen = worth_labelling(read_classes(photos, "train"), sorted(footage.rglob("*.png")), 6)
    assert sorted(each.label for each in chosen) == sorted(2 * PATTERNS)
    assert all(each.label == each.path.parent.name for each in chosen)
    assert len({each.path for each in chosen}) == 6


def test_a_crowd_unlike_the_labels_is_asked_about_once_and_before_an_outlier():
    known, crowd, smaller, outlier = np.eye(4, dtype=np.float32)
    pool = unit(np.array([known] * 20 + [outlier] + [crowd] * 9 + [smaller] * 4))
    chosen = most_informative(
        known[None], pool, np.tile([0.6, 0.4], (len(pool), 1)), 3, np.ones(34)
    )
    assert chosen == [21, 30, 20]


def test_suggestions_need_two_classes(photos, footage):
    lone = Dataset(("dots",), tuple((photos / "dots").iterdir())[:1], (0,))
    with pytest.raises(EdgeNsvmError, match="two classes"):
        worth_labelling(lone, sorted(footage.rglob("*.png"))[:1])


def test_groups_follow_the_look_and_skip_what_cannot_be_read(footage):
    groups = group_by_look([*sorted(footage.rglob("*.png")), Path("gone.png")], 3)
    assert sorted({path.parent.name for path in group}.pop() for group in groups) == [*PATTERNS]
    assert [len(group) for group in groups] == [6, 6, 6]


def test_one_picture_many_times_is_one_group(footage):
    assert len(group_by_look([footage / "dots" / "50.png"] * 4, 3)) == 1


def test_the_command_sorts_suggestions_into_class_folders(photos, footage, tmp_path):
    arguments = ["suggest", str(footage), "--labelled", str(photos), "-o", str(tmp_path / "ask")]
    assert CliRunner().invoke(cli, [*arguments, "--count", "18"]).exit_code == 0
    saved = list((tmp_path / "ask").glob("*/*"))
    assert len({path.name for path in saved}) == 18
    for path in saved:
        assert path.read_bytes() == (footage / path.parent.name / path.name[-6:]).read_bytes()
    assert "not an empty folder" in str(CliRunner().invoke(cli, arguments).exception)


def test_the_command_groups_footage_with_no_labels(footage, tmp_path):
    arguments = ["suggest", str(footage), "--groups", "3", "--count", "6", "-o", str(tmp_path)]
    assert CliRunner().invoke(cli, arguments).exit_code == 0
    assert [len(list(tmp_path.glob(f"group-{n}/*"))) for n in (1, 2, 3)] == [2, 2, 2]


def test_a_kind_that_the_model_never_met_comes_first_in_a_group_of_its_own(tmp_path):
    *known, other = PATTERNS
    taught = write_photos(tmp_path / "taught", known, count=6)
    write_photos(seen := tmp_path / "seen", known, count=20, first_seed=50)
    write_photos(seen, count=3, first_seed=50)
    pictures, model = sorted(seen.rglob("*.png")), train(taught, profile="fast").model
    chosen = worth_labelling(read_classes(taught, "train"), pictures, 10, model=model)
    assert len(chosen) == 10 and chosen[0].is_new and chosen[1].is_new
    assert {each.path.parent.name for each in chosen if each.is_new} == {other}

    usual = [path for path in pictures if path.parent.name != other]
    asked = worth_labelling(read_classes(taught, "train"), usual, 4, model=model)
    flickering = set(usual) - {each.path for each in asked}
    again = worth_labelling(
        read_classes(taught, "train"), usual, 4, model=model, flickering=flickering
    )
    assert {each.path for each in again} & flickering
