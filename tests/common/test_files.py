import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.common.files import replacing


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
