import tomllib

import pytest

from edge_nsvm.zones.editing import edit_table

A, B = '[[zone]]\nname = "a"\n\n', '# About b.\n[[zone]]\nname = "b"\n'
OTHER = "# Not ours.\n[[other]]\nrows = [\n  [1, 2],\n]\n\n"


def test_other_tables_and_comments_stay_where_they_are():
    text = A + OTHER + B
    assert edit_table(text, "zone", 1, [{"name": "c"}]) == text.replace('"b"', '"c"')
    assert edit_table(text, "zone", 0, []) == OTHER + B
    assert edit_table(text, "line", None, [{"name": "d"}]) == text + '\n[[line]]\nname = "d"\n'


@pytest.mark.parametrize(
    "text", [A + B, (A + B).replace("\n", "\r\n").strip(), 'zone = [{name = "a"}, {name = "b"}]']
)
def test_every_way_to_write_the_tables_can_be_edited(text):
    text = edit_table(text, "zone", 0, [{"name": "c"}, {"name": "d"}])
    text = edit_table(edit_table(text, "zone", 2, []), "zone", None, [{"name": "e"}])
    assert [table["name"] for table in tomllib.loads(text)["zone"]] == ["c", "d", "e"]
