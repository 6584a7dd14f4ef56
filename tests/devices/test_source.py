import json
import shutil

import pytest

import edge_nsvm
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices import source
from edge_nsvm.devices.programs import find_program, run_program
from tests.support import ROOT
from tests.support.disk import write_tree


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A clone, and a package that pip has installed from it."""
    clone, site = tmp_path / "my clone", tmp_path / "site"
    source.copy_source(ROOT, clone)
    write_tree(
        site,
        {
            "edge_nsvm/common/errors.py": (clone / "edge_nsvm/common/errors.py").read_bytes(),
            "edge_nsvm/devices/cache.py": (clone / "devices/cache.py").read_bytes(),
            "edge_nsvm-0.dist-info/METADATA": "Name: edge-nsvm\n",
            "edge_nsvm-0.dist-info/direct_url.json": json.dumps({"url": clone.as_uri()}),
        },
    )
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(edge_nsvm, "__file__", str(site / "edge_nsvm/__init__.py"))
    return clone


def test_an_installed_package_builds_from_its_clone_or_says_what_it_needs(clone):
    assert source.find_source() == clone
    (clone / "devices/cache.py").write_text("changed")
    with pytest.raises(EdgeNsvmError, match="has changed since"):
        source.find_source()
    shutil.rmtree(clone)
    with pytest.raises(EdgeNsvmError, match="pass --wheels FOLDER"):
        source.find_source()


def test_a_changed_source_is_built_again_but_a_native_build_does_not_count(clone):
    before = source.source_digest(clone)
    write_tree(clone, {"edge_nsvm/_native.so": "", "devices/__pycache__/cache.pyc": ""})
    assert source.source_digest(clone) == before
    write_tree(clone, {"edge_nsvm/features/c/new.h": ""})
    assert source.source_digest(clone) != before


def test_a_missing_or_failing_program_is_explained(monkeypatch):
    with pytest.raises(EdgeNsvmError, match="sh failed with status 3:\n  the cause"):
        run_program("sh", "-c", "echo the cause >&2; exit 3")
    monkeypatch.setattr(shutil, "which", lambda name, path: None)
    with pytest.raises(EdgeNsvmError, match="apt install mtools"):
        find_program("mcopy")
