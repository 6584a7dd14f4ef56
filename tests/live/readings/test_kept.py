import json
from contextlib import closing

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.readings.kept import Kept
from tests.support.broker import wait_for


def test_a_change_is_on_disk_without_a_close(tmp_path):
    with closing(Kept(path := tmp_path / "kept.json")) as kept:
        kept.of("alert", "a")["on"] = True
        kept.save_soon()
        wait_for(path.exists)
        assert json.loads(path.read_text()) == {"format": 1, "alert": {"a": {"on": True}}}


def test_a_day_of_ceaseless_changes_takes_under_3000_writes(monkeypatch):
    kept, writes = Kept(), 0
    for second in range(86400):
        monkeypatch.setattr("time.monotonic", lambda now=second: now)
        kept.is_due = True
        kept.save_soon()
        writes += not kept.is_due
    assert 2880 <= writes < 3000


@pytest.mark.parametrize(
    "content", ["", "[]", '{"format": 1, "line": {"a": {"crossings": {"b": 3}}}}', "\0" * 99]
)
def test_a_damaged_file_is_set_aside(tmp_path, content, caplog):
    (path := tmp_path / "kept.json").write_text(content)
    with closing(Kept(path)) as kept:
        assert kept.of("line", "a") == {}
    assert [each.read_text() for each in tmp_path.glob("*.damaged")] == [content]
    assert "kept.json: holds no readings" in caplog.text


def test_a_later_releases_file_is_left_alone(tmp_path):
    (path := tmp_path / "kept.json").write_text('{"format": 2}')
    with pytest.raises(EdgeNsvmError, match="later release"):
        Kept(path)


def test_a_second_run_does_not_write_over_the_firsts_totals(tmp_path, caplog):
    with closing(Kept(path := tmp_path / "kept.json")), closing(Kept(path)) as second:
        second.of("alert", "a")["on"] = True
    assert "another run uses it" in caplog.text
    assert "alert" not in json.loads(path.read_text())
