import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.teach.folder import zones_path
from edge_nsvm.training.teach.zoning import ZoneFile
from edge_nsvm.zones import read_zones

SQUARE = {"corners": [[0.1, 0.1], [0.3, 0.1], [0.3, 0.3], [0.1, 0.3]]}
TEXT = """# The yard.
[[zone]]
name = "bay 09"  # By the wall.
crop = [0.1, 0.1, 0.2, 0.2]
model = "bays.nsvm"

# It opens inwards.
[[zone]]
name = "gate"
crop = [0.5, 0.5, 0.2, 0.2]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "zones.toml").write_text(TEXT)
    return ZoneFile(tmp_path / "zones.toml", lambda: None)


def names(file):
    return [zone.name for zone in read_zones(file.path)]


def test_a_row_takes_the_place_the_model_and_the_numbering_of_its_zone(file):
    file.write(file.edited("zone", "bay 09", [SQUARE] * 3, "bay 09"))
    assert names(file) == ["bay 09", "bay 10", "bay 11", "gate"]
    assert file.zones[2].model.name == "bays.nsvm"
    file.write(file.edited("zone", None, [SQUARE]))
    assert names(file)[-1] == "bay 12"


def test_a_second_row_of_the_same_name_goes_on_with_the_numbers(file):
    for old in ("bay 09", "gate"):
        file.write(file.edited("zone", old, [SQUARE] * 2, "row"))
    assert names(file) == ["row 1", "row 2", "row 3", "row 4"]


def test_an_edit_changes_only_what_it_is_about(file):
    assert file.edited("zone", "gate", [{"name": "door"}]) == TEXT.replace("gate", "door")
    file.write(file.edited("zone", "bay 09", [{"name": "bay 09", **SQUARE}]))
    file.write(file.edited("zone", "gate", []))
    assert all(comment in file.text() for comment in ("The yard", "By the wall", "It opens"))


def test_a_refused_edit_or_a_file_being_mended_loses_nothing(file):
    before, (a, b, c, d) = file.zones, SQUARE["corners"]
    for new, cause in (({"name": "gate"}, "repeated"), ({"corners": [a, c, b, d]}, "cross")):
        with pytest.raises(EdgeNsvmError, match=cause):
            file.write(file.edited("zone", "bay 09", [new]))
    assert file.path.read_text() == TEXT
    file.path.write_text("[[zone")
    with pytest.raises(EdgeNsvmError, match="Mend that file"):
        file.edited("zone", None, [SQUARE])
    assert (file.zones, file.path.read_text()) == (before, "[[zone")


def test_the_folder_remembers_its_zones_file(file, tmp_path):
    (data := tmp_path / "photos").mkdir()
    assert zones_path(data, None) == data / "zones.toml"
    zones_path(data, file.path)
    assert zones_path(data, None).samefile(file.path)


def test_numbers_and_alerts_follow_a_renaming_and_keep_what_they_need(file):
    file.write(file.edited("number", None, [{"name": "water", "zones": ["gate", "bay 09"]}]))
    file.write(file.edited("alert", None, [{"name": "leak", "number": "water", "above": 9}]))
    file.write(file.edited("zone", "gate", [{"name": "tens"}]))
    file.write(file.edited("number", "water", [{"name": "gas"}]))
    assert (file.plan.numbers[0].zones, file.plan.alerts[0].number) == (("tens", "bay 09"), "gas")
    with pytest.raises(EdgeNsvmError, match="number 'gas': there is no zone 'tens'"):
        file.write(file.edited("zone", "tens", []))
