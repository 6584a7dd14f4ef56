from functools import partial

import numpy as np
import pytest

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.training import train
from edge_nsvm.training.estimators import NSVM
from edge_nsvm.training.estimators.export import solver_for, train_model
from edge_nsvm.training.estimators.kernels import NSVM_KERNELS
from tests.support import PATTERNS, photo, write_photos


def dense(histogram, bins):
    return np.bincount(histogram.bins, histogram.values, bins)


@pytest.mark.parametrize("kernel", NSVM_KERNELS)
def test_the_device_gives_the_estimators_scores(kernel, tmp_path):
    estimator = NSVM(kernel, gamma=0.7)
    photos = write_photos(tmp_path / "photos", count=2)
    trained = train(photos, profile="fast", kernel=solver_for(estimator))
    save_model(trained.model, tmp_path / "model.nsvm")
    model = load_model(tmp_path / "model.nsvm")
    assert model.head.machine.kernel == kernel

    as_row = partial(dense, bins=model.features.bins)
    problem = trained.recipe.problem(trained.examples, model.features, len(PATTERNS))
    estimator.fit(list(map(as_row, problem.histograms)), problem.labels)
    extractor = Extractor(model.features, model.head.vocabulary, start_workers())
    with Classifier(model) as device:
        for pattern in PATTERNS:
            image = photo(pattern, 99)
            (expected,) = estimator.decision_function([as_row(extractor.extract(image))])
            result = device.classify(image)
            assert result.nearest == pattern
            found = list(result.scores.values())
            np.testing.assert_allclose(found, expected, atol=2e-3 * np.ptp(expected))


def test_two_classes_train_by_algorithm1(tmp_path):
    photos = write_photos(tmp_path, PATTERNS[:2], count=3)
    model = train_model(photos, NSVM("chi2", solver="algorithm1", epochs=10), profile="fast")
    with Classifier(model) as device:
        assert [device.classify(photo(p, 99)).nearest for p in PATTERNS[:2]] == [*PATTERNS[:2]]
