import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.zones import read_plan
from edge_nsvm.zones.readings import Alert, Line, Number

ZONE = "[[zone]]\nname = 1\ncrop = [0, 0, 1, 1]\n"
LINE = '[[line]]\nname = "door"\nfrom = [0.5, 0]\nto = [0.5, 1]\n'
NUMBER = ZONE + '[[number]]\nname = "water"\nzones = [1]\n'
ALERT = '[[alert]]\nname = "a"\n'


def plan_of(tmp_path, text):
    (tmp_path / "zones.toml").write_text(text, "utf-8")
    return read_plan(tmp_path / "zones.toml")


def test_a_file_may_have_lines_and_no_zones(tmp_path):
    plan = plan_of(tmp_path, LINE + 'reset = "daily"')
    assert (plan.zones, plan.lines) == ((), (Line("door", (0.5, 0), (0.5, 1), True),))


def test_numbers_and_alerts_are_read(tmp_path):
    plan = plan_of(
        tmp_path,
        NUMBER
        + 'decimals = 1\nunit = "m³"\nincreasing = true\nmax-rate = 30\n'
        + ALERT
        + 'zone = 1\ncount = "person"\nabove = 25\nfor = 120',
    )
    assert plan.numbers == (Number("water", ("1",), 1, "m³", True, 30),)
    assert plan.alerts == (Alert("a", "1", count="person", above=25, hold_s=120),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LINE.replace("0.5, 1", "320, 480"), r"line 1 \('door'\): to must be .* not pixels"),
        (LINE.replace("0.5, 1", "0.5, 0"), "same point"),
        (LINE.replace("0.5, 1", "nan, 0"), "to must be"),
        (LINE.replace("to =", "too ="), "Did you mean 'to'"),
        (LINE.replace("[[line]]", "[line]"), r"each line starts with the line \[\[line\]\]"),
        (LINE.replace("[[line]]", "[[lines]]"), "unknown key 'lines'"),
        (LINE * 2, "'door' is repeated"),
        ("".join(LINE.replace("door", str(n)) for n in range(33)), "limit of 32"),
        (NUMBER.replace("[1]", '["2"]'), "number 'water': there is no zone '2'"),
        (NUMBER.replace("[1]", "[1, 1]"), "lists the zone '1' twice"),
        (NUMBER.replace("[1]", "[]"), "zones must be a list of 1 to 12"),
        (NUMBER + 'increasing = "false"', "increasing must be true or false"),
        (NUMBER + "decimals = 1.5", "decimals must be a whole number"),
        (NUMBER + "max-rate = 0", "max-rate must be a number above 0"),
        (NUMBER + "set = 10", "show 0 to 9"),
        (ALERT + 'state = "open"\nfor = "10 min"', "for must be a number of seconds"),
        (ALERT + 'state = "open"\nabove = 1', "Did you mean count"),
        (ALERT + 'count = "person"', "either above or below"),
        (ALERT + "above = 1", "one of state, count and number"),
        (ALERT + 'number = "gas"\nabove = 1', "there is no number 'gas'"),
    ],
)
def test_a_wrong_table_is_named_with_its_file_and_cause(tmp_path, text, cause):
    with pytest.raises(EdgeNsvmError, match=rf"zones\.toml: .*{cause}"):
        plan_of(tmp_path, text)
