"""The two promises: what a release stored still opens, and what was written against it still runs.

The files here were written by the releases themselves, so never write them again with later code.
"""

import json

import numpy as np
import pytest

import edge_nsvm
from edge_nsvm import Classifier, load_model, save_model
from tests.released import surface

RELEASED = json.loads((surface.HERE / "surface.json").read_text())
MODELS = sorted(path.stem for path in surface.HERE.glob("*.model"))


def assert_as_stored(path, name):
    stored, classifier = np.load(surface.HERE / f"{name}.npz"), Classifier(path)
    tolerance = (
        1e-4 if classifier.model.head.backbone else 1e-9
    )  # TFLite's floats vary with the CPU.
    results = [classifier.classify(image) for image in stored["images"]]
    for result, scores, label in zip(results, stored["scores"], stored["labels"], strict=True):
        assert list(result.scores.values()) == pytest.approx(scores, abs=tolerance)
        assert (result.label or "") == label
    if "confidences" in stored:
        confidences = [result.confidence for result in results]
        assert confidences == pytest.approx(stored["confidences"], abs=100 * tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_still_gives_its_scores(name):
    assert_as_stored(surface.HERE / f"{name}.model", name)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_gives_them_after_it_is_saved_again(name, tmp_path):
    save_model(load_model(surface.HERE / f"{name}.model"), tmp_path / "again.nsvm")
    assert_as_stored(tmp_path / "again.nsvm", name)


def test_a_stored_locating_model_still_places_its_objects_and_knows_a_zone_of_its_photos_size():
    stored, classifier = (
        np.load(surface.HERE / "locate.npz"),
        Classifier(surface.HERE / "locate.model"),
    )
    results = [classifier.classify(image) for image in stored["images"]]
    found = [(each.x, each.y, each.confidence) for result in results for each in result.objects]
    np.testing.assert_allclose(found, stored["objects"], atol=1e-7)
    frame = np.pad(stored["images"][2], ((0, 120), (0, 160), (0, 0)))
    quarter = (0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5)
    assert classifier.classify(frame, corners=quarter).counts == results[2].counts


def test_every_released_command_and_flag_remains():
    assert not set(RELEASED["flags"]) - set(surface.flags())


def test_every_released_json_key_remains(tmp_path):
    assert not set(RELEASED["json"]) - set(surface.json_keys(tmp_path))


def test_every_promised_name_can_be_imported():
    assert all(callable(getattr(edge_nsvm, name)) for name in edge_nsvm.__all__)
