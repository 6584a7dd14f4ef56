from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.zones import Zone, read_zones, write_zones

SQUARE = ((0.25, 0.25), (0.5, 0.25), (0.5, 0.75), (0.25, 0.75))
GATE = '[[zone]]\nname = "gate"\n'
CROP = "crop = [0.25, 0.25, 0.25, 0.5]\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "zones.toml").write_bytes(text.encode(encoding))
        return read_zones(tmp_path / "zones.toml")

    return read


def test_corners_and_a_crop_give_the_same_zone_and_models_start_at_the_file(read, tmp_path):
    text = f"{GATE}{CROP}[[zone]]\nname = 7\nmodel = 'bays.nsvm'\n"
    text += f"corners = {[list(point) for point in SQUARE]}\n"
    expected = Zone("gate", SQUARE), Zone("7", SQUARE, tmp_path / "bays.nsvm")
    assert read(text) == read(text.replace("\n", "\r\n"), "utf-8-sig") == expected
    assert expected[0].share == 0.125


def test_a_no_break_space_in_a_name_is_a_space():
    assert Zone("bay\u00a01", SQUARE).name == "bay 1"


def test_anticlockwise_corners_keep_their_top_left_and_are_not_mirrored():
    assert Zone("a", (SQUARE[0], *SQUARE[:0:-1])).corners == SQUARE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no zones"),
        (f'[zone]\nname = "a"\n{CROP}', r"starts with the line \[\[zone\]\]"),
        (f'[[zones]]\nname = "a"\n{CROP}', "unknown key 'zones'"),
        (f"[[zone]]\n{CROP}", "zone 1: it needs a name"),
        (f'[[zone]]\nname = "a\\nb"\n{CROP}', "control character"),
        (f'[[zone]]\nname = "{"/" * 70}"\n{CROP}', "longer than"),
        (GATE, "'gate'.*either corners or crop"),
        (f"{GATE}{CROP}modle = 'a'", "Did you mean 'model'"),
        (f"{GATE}{CROP}model = 3", "model must be a file"),
        (f"{GATE}crop = [0.9, 0, 0.2, 1]", "outside the frame"),
        (f"{GATE}crop = [0.5, 0, {'9' * 400}, 1]", "zone 1"),
        (f"{GATE}crop = [0, 0, '1', true]", "four numbers"),
        (f"{GATE}corners = [[0, 0], [1, 0]]", "four pairs"),
        (f"{GATE}corners = [[9, 9], [90, 9], [90, 90], [9, 90]]", "outside the frame.*not pixels"),
        (f"{GATE}corners = [[0, 0], [1, 0], [1, nan], [0, 1]]", "outside the frame"),
        (f"{GATE}corners = [[0, 0], [1, 0], [0, 1], [1, 1]]", "sides cross"),
        (f"{GATE}corners = [[0, 0], [1, 0], [1, 1], [0.5, 0.1], [0.9, 0.3]]", "sides cross"),
        (f"{GATE}corners = [[0, 0], [0.5, 0], [1, 0]]", "on one line"),
        (
            f'[[zone]]\nname = "Tür"\n{CROP}[[zone]]\nname = "Tu\u0308r "\n{CROP}',
            "'Tür' is repeated",
        ),
        ("".join(f"[[zone]]\nname = {n}\n{CROP}" for n in range(1001)), "limit of 1,000"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_file_is_named_with_the_cause(read, text, cause):
    with pytest.raises(EdgeNsvmError, match=rf"zones\.toml: .*{cause}"):
        read(text)


NAMES = st.text(
    st.characters(exclude_categories=["Cc", "Cs"]) | st.sampled_from('./\\%"'), max_size=9
)


@given(NAMES.filter(str.strip), st.floats(0, 0.2))
def test_what_is_written_reads_back_and_no_name_leaves_its_folder(tmp_path_factory, name, x):
    folder = tmp_path_factory.getbasetemp()
    zones = (
        Zone(name, ((x, 0.25), *SQUARE[1:]), folder / "models" / "ü.nsvm"),
        Zone("a second zone", SQUARE, Path("/elsewhere/a.nsvm")),
    )
    write_zones(zones, folder / "written.toml")
    assert read_zones(folder / "written.toml") == zones
    assert (folder / zones[0].file_name).resolve().parent == folder.resolve()
