import json
import os
from functools import reduce
from operator import getitem

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open

from edge_nsvm import Classifier, EdgeNsvmError, load_model, save_model
from edge_nsvm.models.file import FORMAT_VERSION, _checksum, model_bytes, stored_version
from tests.support import PATTERNS, ROOT, edge_nsvm, photo


def parts(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["edge-nsvm"]), safetensors.numpy.load_file(path)


def forge(path, metadata, tensors):
    """With a checksum that fits, so that the checks behind it are reached."""
    metadata["checksum"] = _checksum(metadata["model"], tensors)
    safetensors.numpy.save_file(tensors, path, {"edge-nsvm": json.dumps(metadata)})
    return path


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def assert_refused_or_sound(path):
    try:
        classifier = Classifier(path)
    except EdgeNsvmError as error:
        assert str(path) in str(error)
        return
    for image in (photo("dots", 0), np.full((3, 500), 255, np.uint8)):
        assert np.isfinite(list(classifier.classify(image).probabilities.values())).all()


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "bad.nsvm"


def test_saving_a_loaded_model_gives_the_same_bytes(model_path, tmp_path):
    save_model(load_model(model_path), tmp_path / "copy.nsvm")
    assert (tmp_path / "copy.nsvm").read_bytes() == model_path.read_bytes()


def test_the_file_is_plain_safetensors(model_path):
    metadata, tensors = parts(model_path)
    assert metadata["model"]["classes"] == list(PATTERNS)
    assert tensors["machine.weights"].dtype == np.float16
    assert tensors["vocabulary.tree"].dtype == np.int8


def test_info_gives_the_version_of_the_file_and_not_of_the_release():
    path = ROOT / "tests" / "released" / "version-1.model"
    assert json.loads(edge_nsvm("info", path, "--json").stdout)["format_version"] == 1


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_a_model_of_each_version_is_kept(version):
    assert stored_version(ROOT / "tests" / "released" / f"version-{version}.model") == version


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_truncated_file_is_refused(model_path, scratch, share):
    content = model_path.read_bytes()
    scratch.write_bytes(content[: int(share**4 * len(content))])
    with pytest.raises(EdgeNsvmError, match=r"bad\.nsvm.*truncated"):
        load_model(scratch)


@given(share=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
@settings(max_examples=150)
def test_a_flipped_bit_is_refused(model_path, scratch, share, bit):
    content = bytearray(model_path.read_bytes())
    content[int(share**8 * len(content))] ^= 1 << bit
    scratch.write_bytes(content)
    try:
        model = load_model(scratch)
    except EdgeNsvmError as error:
        assert "bad.nsvm" in str(error)
    else:
        # Only another spelling of the same number, such as its 17th digit, may pass.
        assert model_bytes(model) == model_path.read_bytes()


@given(data=st.data())
@settings(max_examples=300)
def test_no_metadata_gets_past_the_checks(model_path, scratch, data):
    metadata, tensors = parts(model_path)
    *parents, key = data.draw(st.sampled_from(list(places(metadata["model"]))[1:]))
    odd = [None, True, "", "shape", [], {}, 2**31, 2**64, -1, 1e300, float("nan"), *tensors]
    value = data.draw(st.one_of(st.integers(0, 17), st.integers(0, 1100), st.sampled_from(odd)))
    reduce(getitem, parents, metadata["model"])[key] = value
    assert_refused_or_sound(forge(scratch, metadata, tensors))


@given(data=st.data())
@settings(max_examples=150)
def test_no_tensor_gets_past_the_checks(model_path, scratch, data):
    metadata, tensors = parts(model_path)
    name = data.draw(st.sampled_from(sorted(tensors)))
    changes = [
        lambda t: t[:-1],
        lambda t: t[:0],
        lambda t: t[None],
        lambda t: t.T,
        lambda t: t.astype(np.int32),
        np.zeros_like,
        lambda t: np.frombuffer(b"\xff" * t.nbytes, t.dtype).reshape(t.shape),
        lambda t: np.frombuffer(b"\x7b" * t.nbytes, t.dtype).reshape(t.shape),
    ]
    tensors[name] = np.ascontiguousarray(data.draw(st.sampled_from(changes))(tensors[name]))
    assert_refused_or_sound(forge(scratch, metadata, tensors))


def test_a_newer_model_asks_for_an_upgrade(model_path, scratch):
    metadata, tensors = parts(model_path)
    with pytest.raises(EdgeNsvmError, match=r"version 99.*upgrade"):
        load_model(forge(scratch, metadata | {"format_version": 99}, tensors))


def test_other_files_are_named_for_what_they_are(tmp_path):
    safetensors.numpy.save_file({"w": np.zeros(3)}, tmp_path / "foreign")
    (tmp_path / "text").write_text("not a model, only some text")
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {
        "foreign": "not an edge-nsvm model",
        "text": "not an edge-nsvm model",
        "pipe": "not a file",
        "absent": "edge-nsvm train",
    }.items():
        done = edge_nsvm("info", tmp_path / name)
        assert done.returncode == 1
        assert name in done.stderr
        assert cause in done.stderr


def test_info_describes_a_model(model_path):
    facts = json.loads(edge_nsvm("info", "-m", model_path, "--json").stdout)
    assert facts["photo_counts"] == dict.fromkeys(PATTERNS, 8)
    assert facts["size_bytes"] == model_path.stat().st_size
    assert "rbf-chi2" in edge_nsvm("info", model_path).stdout
