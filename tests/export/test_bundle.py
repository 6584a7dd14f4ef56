import subprocess
import tarfile
from dataclasses import replace

import pytest

from edge_nsvm.common.boards import BOARDS
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.releases import RELEASES
from edge_nsvm.export.bundle import Deployment, export_bundle
from edge_nsvm.models.file import save_model
from edge_nsvm.training import train
from edge_nsvm.training.backbone import add_backbone
from edge_nsvm.zones import read_plan, read_zones, write_zones
from edge_nsvm.zones.reference import ReferenceFile, write_reference
from tests.backbone.networks import network
from tests.export.device_support import offline_wheels
from tests.live.fakes import bays
from tests.support import edge_nsvm, program
from tests.support.scenes import scenery


@pytest.fixture
def deployment(model_path, tmp_path, monkeypatch):
    wheels = offline_wheels(tmp_path / "wheels", monkeypatch)
    return Deployment(model_path, BOARDS["pi4"], wheels=wheels)


def configured(deployment, folder, text):
    (folder / "my settings.toml").write_text(text, "utf-8")
    return replace(deployment, config=folder / "my settings.toml")


def test_a_bundle_holds_all_that_either_release_needs_under_checksums(deployment, tmp_path):
    (tmp_path / "ca.crt").write_text("certificate")
    text = 'mqtt = "mqtts://user:secret@localhost"\nmqtt-ca = "ca.crt"\n'
    export_bundle(configured(deployment, tmp_path, text), tmp_path / "out.tar")

    subprocess.run(["tar", "xf", "out.tar"], cwd=tmp_path, check=True)
    bundle = tmp_path / "edge-nsvm-bundle"
    checked = subprocess.check_output([program("sha256sum"), "-c", "SHA256SUMS"], cwd=bundle)
    assert checked.count(b": OK") == sum(path.is_file() for path in bundle.rglob("*")) - 1
    assert (bundle / "model.nsvm").read_bytes() == deployment.model.read_bytes()
    assert (bundle / "system/mqtt-ca.pem").read_text() == "certificate"
    for release, numpy in (("bookworm", "numpy-1.24."), ("trixie", "numpy-2.2.")):
        names = " ".join(
            path.name for path in (bundle / "wheels" / RELEASES[release].abi).iterdir()
        )
        for wanted in (
            numpy,
            RELEASES[release].python_tag,
            "opencv",
            "paho",
            "aiohttp",
            "gpiozero",
        ):
            assert wanted in names
        assert "litert" not in names
    with tarfile.open(tmp_path / "out.tar") as archive:
        assert {member.uid for member in archive} == {0}
        assert archive.getmember("edge-nsvm-bundle/install.sh").mode == 0o755
        assert archive.getmember("edge-nsvm-bundle/edge-nsvm.toml").mode == 0o600


@pytest.mark.parametrize("by_option", [False, True])
def test_zones_travel_with_their_models_and_reference_and_need_no_default_one(
    deployment, tmp_path, by_option
):
    zones = [replace(zone, model=deployment.model) for zone in bays("a", "b")]
    write_zones(zones, tmp_path / "lot.toml")
    with (tmp_path / "lot.toml").open("a") as file:
        file.write('[[alert]]\nname = "spotted"\nzone = "a"\nstate = "dots"\nfor = 9\n')
    reference = write_reference(tmp_path / "lot.toml", zones, [scenery()])
    zoned = (
        replace(deployment, zones=tmp_path / "lot.toml")
        if by_option
        else configured(deployment, tmp_path, 'zones = "lot.toml"')
    )
    export_bundle(replace(zoned, model=tmp_path / "absent.nsvm"), tmp_path / "out.tar")
    subprocess.run(["tar", "xf", "out.tar"], cwd=tmp_path, check=True)
    system = tmp_path / "edge-nsvm-bundle/system"
    model = system / "zone-model-1.nsvm"
    assert list(read_zones(system / "zones.toml")) == [replace(z, model=model) for z in zones]
    assert read_plan(system / "zones.toml").alerts == read_plan(tmp_path / "lot.toml").alerts != ()
    assert model.read_bytes() == deployment.model.read_bytes()
    assert (ReferenceFile.beside(system / "zones.toml").read(zones).reference == reference).all()


def test_a_model_with_a_backbone_brings_litert(deployment, photos, tmp_path):
    (tmp_path / "cnn.tflite").write_bytes(network(dtype="uint8"))
    fused = add_backbone(train(photos, profile="fast"), tmp_path / "cnn.tflite")
    save_model(fused.model, tmp_path / "fused.nsvm")
    export_bundle(replace(deployment, model=tmp_path / "fused.nsvm"), tmp_path / "out.tar")
    with tarfile.open(tmp_path / "out.tar") as archive:
        assert sum("ai_edge_litert" in name for name in archive.getnames()) == len(RELEASES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fsp = 5", "my settings.toml: unknown key 'fsp'"),
        ('memory-budget = "20M"', "least that would do"),
        ("frames = 5", "watches a camera"),
        ('gpio = ["cats=17"]', "my settings.toml: --gpio: the model has no class 'cats'"),
        ('zones = "gone.toml"', "gone.toml: cannot read"),
        ('mqtt = "mqtts://localhost"\nmqtt-ca = "gone.crt"', "there is no .*gone.crt"),
    ],
)
def test_a_configuration_that_would_fail_there_is_refused_here(deployment, tmp_path, text, cause):
    with pytest.raises(EdgeNsvmError, match=cause):
        export_bundle(configured(deployment, tmp_path, text), tmp_path / "out.tar")
    assert not (tmp_path / "out.tar").exists()


def test_missing_wheels_are_named_with_the_command_that_builds_them(model_path, tmp_path):
    arguments = ("export", "bundle", "-m", model_path, "--wheels", ".", "--os", "trixie")
    done = edge_nsvm(*arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert "cp313" in done.stderr
    assert "python -m edge_nsvm.devices.wheels --os trixie" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_output_never_replaces_an_input_or_a_folder(deployment, tmp_path):
    with pytest.raises(EdgeNsvmError, match="it is the input"):
        export_bundle(deployment, deployment.model)
    with pytest.raises(EdgeNsvmError, match="it is a folder"):
        export_bundle(deployment, tmp_path)
