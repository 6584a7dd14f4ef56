"""What `export web` writes, and what it refuses."""

import json
import shutil
import sys

import pytest

from edge_nsvm import Classifier, EdgeNsvmError, load_model
from edge_nsvm.export.web import export_web
from edge_nsvm.zones import Zone, write_zones
from tests.support import ROOT, edge_nsvm, photo

pytestmark = pytest.mark.slow


def test_the_command_writes_zones_and_models_that_python_opens_too(model_path, tmp_path):
    other = shutil.copy(ROOT / "tests/released/version-1.model", tmp_path / "other.nsvm")
    zones = [Zone.from_crop("a", (0, 0, 0.5, 1), other), Zone.from_crop("b", (0.5, 0, 0.5, 1))]
    write_zones(zones, tmp_path / "zones.toml")
    done = edge_nsvm("export", "web", "-m", model_path, "--zones", "zones.toml", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    entries = json.loads((tmp_path / "web/zones.json").read_bytes())
    assert [(z["name"], z["model"]) for z in entries] == [
        ("a", "model-2.nsvm"),
        ("b", "model.nsvm"),
    ]
    assert not load_model(tmp_path / "web/model.nsvm").fingerprints.size
    for ours, source in (("model.nsvm", model_path), ("model-2.nsvm", other)):
        results = [
            Classifier(p).classify(photo("dots", 30)) for p in (tmp_path / "web" / ours, source)
        ]
        assert results[0].scores == results[1].scores


def test_no_default_model_is_needed_where_every_zone_has_its_own(model_path, tmp_path):
    zones = [Zone.from_crop("a", (0, 0, 0.5, 1), model_path)]
    assert "model.nsvm" in export_web(tmp_path / "absent.nsvm", tmp_path, zones=zones)


@pytest.mark.parametrize("name", ["backbone", "paper"])
def test_a_model_that_needs_python_is_refused_with_the_reason(name, tmp_path):
    with pytest.raises(EdgeNsvmError, match=rf"{name}\.model: .*{name}.*only in Python"):
        export_web(ROOT / f"tests/released/{name}.model", tmp_path / "web")
    assert not list(tmp_path.iterdir())


def test_a_site_of_the_users_own_is_not_overwritten(model_path, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(EdgeNsvmError, match=r"index\.html of its own"):
        export_web(model_path, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_second_export_compiles_nothing_and_gives_the_same_bytes(
    model_path, tmp_path, monkeypatch
):
    first = export_web(model_path, tmp_path)
    monkeypatch.delattr("subprocess.run")
    assert export_web(model_path, tmp_path) == first


def test_without_the_compiler_the_extra_is_named(model_path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(EdgeNsvmError, match=r'pip install ".\[wasm\]"'):
        export_web(model_path, tmp_path)


def test_an_earlier_exports_models_go_and_the_users_own_stay(model_path, tmp_path):
    other = shutil.copy(model_path, tmp_path / "model-3.nsvm")
    zones = [Zone.from_crop("a", (0, 0, 0.5, 1), other), Zone.from_crop("b", (0.5, 0, 0.5, 1))]
    assert "model-2.nsvm" in export_web(model_path, tmp_path, zones=zones)
    export_web(model_path, tmp_path)
    assert {path.name for path in tmp_path.glob("*.nsvm")} == {"model.nsvm", "model-3.nsvm"}
