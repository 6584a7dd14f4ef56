import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.teach.zoning import ZoneFile
from edge_nsvm.zones import Zone, read_zones, write_zones

SQUARE = Zone.from_crop("any", (0.1, 0.1, 0.2, 0.2)).corners


@pytest.fixture
def zones(tmp_path):
    own_model = Zone("bay 09", SQUARE, tmp_path / "bays.nsvm")
    write_zones([own_model, Zone("gate", SQUARE)], tmp_path / "zones.toml")
    return ZoneFile(tmp_path / "zones.toml", lambda: None)


def test_a_row_takes_the_place_the_model_and_the_numbering_of_its_zone(zones):
    before = zones.zones
    summary, undo = zones.edit(["bay 09"], [("bay 09", SQUARE), ("", SQUARE), ("", SQUARE)])
    stored = read_zones(zones.path)
    assert [zone.name for zone in stored] == ["bay 09", "bay 10", "bay 11", "gate"]
    assert (summary, stored[2].model) == ("Laid out 3 zones", before[0].model)
    undo()
    assert read_zones(zones.path) == before


def test_a_refused_edit_or_a_file_being_mended_loses_nothing(zones):
    before, (a, b, c, d) = zones.zones, SQUARE
    for new, cause in ((("gate", SQUARE), "repeated"), (("x", (a, c, b, d)), "cross")):
        with pytest.raises(EdgeNsvmError, match=cause):
            zones.edit(["bay 09"], [new])
    assert read_zones(zones.path) == before
    zones.path.write_text("[[zone")
    with pytest.raises(EdgeNsvmError, match="Mend that file"):
        zones.edit([], [("", SQUARE)])
    assert (zones.zones, zones.path.read_text()) == (before, "[[zone")
