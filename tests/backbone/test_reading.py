"""Users' TFLite files, as networks that give features."""

import subprocess
import sys

import numpy as np
import pytest

from edge_nsvm.backbone.embedder import Embedder
from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.benchmarks import peers
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.backbone import add_backbone, check_backbone
from edge_nsvm.training.backbone.networks import read_networks
from tests.backbone.networks import FEATURES, network, with_custom_operator
from tests.support import photo, real_data


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "net.tflite").write_bytes(content)
        return tmp_path / "net.tflite"

    return save


def embedding(path, image=None):
    image = photo("dots", 0) if image is None else image
    return Embedder(read_networks(path)[0], View()).embed(image)


@pytest.mark.parametrize(
    "kind",
    [
        {"ending": "softmax"},
        {"ending": "logits"},
        {"ending": "map"},
        {"ending": "channels first", "shape": (1, 3, 48, 64)},
        {"dtype": np.uint8},
        {"dtype": np.int8},
        {"shape": (1, 3, 48, 64)},
    ],
    ids=str,
)
def test_every_form_of_one_network_gives_its_embedding(saved, kind):
    expected = embedding(saved(network("embedding")))
    assert expected.shape == (FEATURES,)
    assert np.linalg.norm(expected) == pytest.approx(1, abs=1e-5)
    assert embedding(saved(network(**kind))) == pytest.approx(expected, abs=1e-3)


def test_a_grey_network_takes_colour_frames(saved):
    path, grey = saved(network(shape=(1, 48, 64, 1))), photo("dots", 0)[..., 1]
    assert embedding(path, np.dstack([grey] * 3)) == pytest.approx(embedding(path, grey))
    assert embedding(path, grey) != pytest.approx(embedding(path, photo("stripes", 0)), abs=0.01)


@pytest.mark.parametrize(
    ("file", "features"),
    [(peers.MOBILENET_V1_025, 256), (peers.MOBILENET_V1, 1024), (peers.MOBILENET_V2, 1280)],
)
def test_real_mobilenets_give_their_pooled_features(file, features):
    path = real_data("tflite") / file
    dots, more_dots, stripes = (
        embedding(path, photo(*which)) for which in (("dots", 0), ("dots", 1), ("stripes", 0))
    )
    assert dots.shape == (features,)
    assert dots @ more_dots > dots @ stripes


def test_a_stated_input_range_is_used_as_it_is(saved):
    (only,) = read_networks(saved(network(stated=(10, 2))))
    assert only.levels[[0, 255]].tolist() == [[-5] * 3, [122.5] * 3]


def test_an_unstated_input_range_is_one_that_the_network_can_see_in(saved, trained):
    levels = add_backbone(trained, saved(network())).model.head.backbone.network.levels
    assert levels.max() < 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a TFLite model"),
        (b"\x1f\x8b\x08" + bytes(99), "not a TFLite model"),
        (network()[:600], "truncated or damaged"),
        (network()[:-2000], "truncated or damaged|cannot load"),
        (network("several"), "4 outputs"),
        (network(shape=(1, 48, 64, 2)), r"shape \[1, 48, 64, 2\]"),
        (network(shape=(2, 48, 64, 3)), r"shape \[2, 48, 64, 3\]"),
        (network(dtype=np.int32), "input is int32"),
        (with_custom_operator("edgetpu-custom-op"), "not compiled for the Edge TPU"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_backbone_is_refused_with_its_name_and_the_cause(saved, content, cause):
    with pytest.raises(EdgeNsvmError, match=rf"net\.tflite: .*({cause})"):
        check_backbone(saved(content))


def test_a_missing_backbone_and_a_folder_are_refused(tmp_path):
    with pytest.raises(EdgeNsvmError, match="No such file"):
        check_backbone(tmp_path / "none.tflite")
    with pytest.raises(EdgeNsvmError, match="not a file"):
        check_backbone(tmp_path)


def test_a_network_that_sees_nothing_is_refused(saved, trained):
    with pytest.raises(EdgeNsvmError, match="same features for every photo"):
        add_backbone(trained, saved(network(dtype=np.uint8, blind=True)))


def test_without_tflite_the_modules_import_and_name_the_extra(saved):
    script = (
        "import sys\n"
        "sys.modules.update(ai_edge_litert=None, tflite_runtime=None, flatbuffers=None)\n"
        "import pathlib, edge_nsvm.export.tflite.command, edge_nsvm.training.backbone as backbone\n"
        "backbone.check_backbone(pathlib.Path(sys.argv[1]))"
    )
    command = [sys.executable, "-c", script, saved(network())]
    assert 'pip install ".[tflite]"' in subprocess.run(command, capture_output=True).stderr.decode()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float32])
def test_a_peer_feeds_each_input_type_the_same_picture(saved, dtype):
    bgr, plain = photo("dots", 0, 64, 48), open_interpreter(network("embedding"))
    expected = plain.get_signature_runner()(pixels=np.float32(bgr[None, ..., ::-1] / 127.5 - 1))
    found = peers.Peer(saved(network("embedding", dtype))).run(bgr)
    assert found == pytest.approx(expected["embedding"][0], rel=0.01)
