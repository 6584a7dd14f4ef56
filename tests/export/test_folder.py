import resource

import pytest

from edge_nsvm import EdgeNsvmError
from edge_nsvm.export.folder import write_folder


def test_a_full_disk_leaves_the_earlier_export_whole(tmp_path):
    old = {"header": b"old", "data": b"old", "gone": b"old"}
    write_folder(tmp_path, old, "header")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(EdgeNsvmError, match="data: cannot write"):
            new = {"header": b"new", "first": b"new", "data": bytes(2 << 20)}
            write_folder(tmp_path, new, "header", old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == old
