import os

import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.common.files import check_writable, filling, replacing, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with (
        pytest.raises(EdgeNsvmError, match="kept: cannot write: No space"),
        replacing(path) as draft,
    ):
        draft.write_text("half of the n")
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_link_stays_and_its_file_is_replaced(tmp_path):
    (tmp_path / "link").symlink_to("file")
    for content in (b"first", b"second"):
        write_atomically(tmp_path / "link", content)
        assert (tmp_path / "link").is_symlink()
        assert (tmp_path / "file").read_bytes() == content


@pytest.mark.parametrize("name", ["pipe", "link", "loop"])
@pytest.mark.parametrize("write", [check_writable, lambda path: write_atomically(path, b"")])
def test_what_is_not_a_plain_file_is_never_replaced(tmp_path, name, write):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(EdgeNsvmError, match=f"{name}: cannot write"):
        write(tmp_path / name)
    assert (tmp_path / "link").is_fifo()
    assert (tmp_path / "loop").is_symlink()


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (path := tmp_path / "model.nsvm").touch(0o600)
    write_atomically(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_folder_that_could_not_be_filled_is_left_empty(tmp_path):
    with pytest.raises(EdgeNsvmError, match="No space"), filling(tmp_path / "out") as draft:
        (draft / "half.jpg").write_bytes(b"\xff")
        raise OSError(28, "No space left on device")
    assert not list((tmp_path / "out").iterdir())
    with filling(tmp_path / "out") as draft:
        (draft / "whole.jpg").touch()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["whole.jpg"]
