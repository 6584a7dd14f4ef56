import json
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.export.tflite.convert import tflite_bytes
from edge_nsvm.features.settings import Block
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.models.machine import KERNELS
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from edge_nsvm.training.tasks.classify.profiles import FAST
from tests.backbone.networks import network
from tests.engine.random_models import random_looks
from tests.support import ROOT, edge_nsvm, photo, real_data, with_head


@pytest.fixture(scope="module")
def small(photos):
    """Few pixels, so that it runs quickly."""
    model = train(photos, profile=replace(FAST, features=replace(FAST.features, area=9000))).model
    return with_head(model, looks=random_looks(len(model.classes)))


def assert_agrees(model, images, size=None):
    """Feeds the graph as the manual says. One word changed would move a score by more."""
    interpreter, classifier = open_interpreter(tflite_bytes(model, size)), Classifier(model)
    for image in images:
        rgb = np.dstack([image] * 3)[None] if image.ndim == 2 else image[None, ..., ::-1].copy()
        if not size:
            interpreter.resize_tensor_input(0, rgb.shape, strict=True)
            interpreter.allocate_tensors()
        interpreter.set_tensor(0, rgb)
        interpreter.invoke()
        scores, shares = (
            interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()
        )
        result = classifier.classify(image)
        assert scores[0] == pytest.approx([*result.scores.values()], rel=1e-4, abs=1e-4)
        assert shares[0] == pytest.approx([*result.probabilities.values()], abs=1e-3)


def test_one_graph_scores_images_of_any_size_as_the_runtime_does(small):
    sizes = ((160, 120), (1, 1), (640, 480), (37, 901), (1999, 23), (95, 94), (1600, 1200))
    noise = np.random.default_rng(0).integers(0, 2, (90, 100, 3), np.uint8) * 255
    assert_agrees(small, [*(photo("dots", 3, *size) for size in sizes), noise, noise[..., 0]])


def test_real_photos_score_as_in_the_runtime(model_path):
    paths = [
        path
        for name in ("scene15", "trashnet", "fmd")
        for path in sorted(real_data(name).glob("test/*/*.jpg"))[::450][:3]
    ]
    assert len(paths) >= 6
    assert_agrees(load_model(model_path), map(read_image, paths))


@pytest.mark.parametrize("size", [None, (160, 120)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_agrees(small, kernel, size):
    model = with_head(small, machine=replace(small.head.machine, kernel=kernel))
    assert_agrees(model, [photo("checks", 30), photo("stripes", 30)], size)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_view_is_in_the_graph(small, rotation, flip):
    model = replace(small, view=View((0.125, 0.3, 0.5, 0.7), rotation, flip))
    assert_agrees(model, [photo("stripes", 30, 213, 157)], (213, 157) if flip else None)


def test_other_feature_settings_agree(photos):
    blocks = (Block("shape", rows=2, columns=3, shift=4), Block("shape", 2, first_level=1))
    features = replace(
        FAST.features, area=5000, blocks=blocks, scales=(900, 300), depth=2, floor=0, lbp_step=0
    )
    assert_agrees(train(photos, profile=replace(FAST, features=features)).model, [photo("dots", 9)])


def test_the_command_writes_built_in_operators_float16_weights_and_labels(small, tmp_path):
    classes = ("猫", 'a,b "c"', "10")
    save_model(replace(small, classes=classes), tmp_path / "model.nsvm")
    assert edge_nsvm("export", "tflite", cwd=tmp_path).returncode == 0
    path = tmp_path / "model.tflite"
    assert zipfile.ZipFile(path).read("labels.txt").decode().splitlines() == list(classes)

    # The interpreter registers no custom operator, so loading shows that there is none.
    interpreter = open_interpreter(path.read_bytes())
    tensors = {(t["dtype"], tuple(t["shape"])) for t in interpreter.get_tensor_details()}
    assert (np.float16, small.head.machine.weights.T.shape) in tensors
    head = small.head
    stored = head.vocabulary["tree"].size + head.machine.weights.nbytes + head.looks.vectors.size
    assert path.stat().st_size < 2.1 * stored
    found = interpreter.get_signature_runner()(image=photo("dots", 30)[None, ..., ::-1].copy())
    nearest = small.classes.index(Classifier(small).classify(photo("dots", 30)).nearest)
    assert found["scores"].argmax() == found["probabilities"].argmax() == nearest


def test_a_fixed_size_is_fixed(small, tmp_path):
    save_model(small, tmp_path / "m.nsvm")
    edge_nsvm("export", "tflite", "-m", "m.nsvm", "--size", "320x200", "-o", "out", cwd=tmp_path)
    (source,) = open_interpreter((tmp_path / "out").read_bytes()).get_input_details()
    assert source["shape_signature"].tolist() == [1, 200, 320, 3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--size", "big"], "640x480"),
        (["--size", "0x480"], "1 to 4096"),
        (["-o", "model.nsvm"], "itself"),
    ],
)
def test_bad_flags_are_refused_and_nothing_is_written(small, tmp_path, arguments, cause):
    save_model(small, tmp_path / "model.nsvm")
    done = edge_nsvm("export", "tflite", *arguments, cwd=tmp_path)
    assert done.returncode
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.nsvm"]
    assert json.loads(edge_nsvm("info", "--json", cwd=tmp_path).stdout)["profile"] == "fast"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"features": object(), "profile": "paper"}, "'paper' profile"),
        ({"classes": ("a", "b\nc", "d")}, "one line"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(small, fields, cause):
    with pytest.raises(EdgeNsvmError, match=cause):
        tflite_bytes(SimpleNamespace(**vars(small) | fields))


def test_a_model_with_a_backbone_is_refused_with_the_reason():
    with pytest.raises(EdgeNsvmError, match="without --backbone"):
        tflite_bytes(load_model(ROOT / "tests/released/backbone.model"))


def test_a_backbone_of_the_default_name_is_replaced_only_when_named(small, tmp_path):
    save_model(small, tmp_path / "model.nsvm")
    (path := tmp_path / "model.tflite").write_bytes(network())
    assert "did not write" in edge_nsvm("export", "tflite", cwd=tmp_path).stderr
    assert path.read_bytes() == network()
    for arguments in (["-o", path], []):
        assert edge_nsvm("export", "tflite", *arguments, cwd=tmp_path).returncode == 0
