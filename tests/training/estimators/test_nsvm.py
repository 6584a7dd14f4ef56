import numpy as np
import pytest

from edge_nsvm.training.estimators import NSVM, KernelSVM
from edge_nsvm.training.estimators.kernels import NSVM_KERNELS, as_rows
from edge_nsvm.training.estimators.primal import Primal
from tests.training.estimators.reference import algorithm1, histograms, normalised, similarity

pytestmark = pytest.mark.parametrize("kernel", NSVM_KERNELS)


def test_the_compiled_gradient_matches_finite_differences(kernel):
    X, _ = histograms(5, 12)
    random = np.random.default_rng(0)
    weights, factors = random.normal(0, 0.1, (12, 18)), random.normal(size=(5, 18))

    def total(w):
        return (factors * similarity(kernel, normalised(X, kernel)[:, None], w.T, 0.7)).sum(0)

    nudges = np.eye(12)[..., None] * 1e-7
    expected = [(total(weights + nudge) - total(weights - nudge)) / 2e-7 for nudge in nudges]
    gradient = Primal(kernel, gamma=0.7).gradient(as_rows(X, kernel), weights, factors)
    np.testing.assert_allclose(gradient, expected, atol=1e-4)


def test_scores_and_the_objective_follow_the_formulas(kernel):
    X, y = histograms()
    model = NSVM(kernel, gamma=0.5).fit(X, y)
    w, signs = model.coef_, np.where(y[:, None] == range(3), 1, -1)
    scores = similarity(kernel, normalised(X, kernel)[:, None], w, 0.5) + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), scores, atol=1e-5)
    expected = 0.05 * similarity(kernel, w, w, 0.5) + np.maximum(0, 0.3 - signs * scores).mean(0)
    primal = Primal(kernel, 0.5, regularisation=0.1, margin=0.3)
    found = primal.objective(as_rows(X, kernel), signs, w.T, model.intercept_)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("regularisation", [0, 0.02])
def test_algorithm1_takes_the_published_steps(kernel, regularisation):
    # More classes than one block of lanes, and more rows than a shrinkage is deferred for.
    X, y = histograms(70, classes=18)
    present, ignore = y[:, None] == range(18), np.random.default_rng(0).random((70, 18)) < 0.1
    settings = {"rate": 0.00213, "regularisation": regularisation, "margin": 0.05, "gamma": 0.8}
    model = NSVM(kernel, solver="algorithm1", epochs=4, random_state=3, **settings)
    model.fit(X, present, ignore=ignore)
    random = np.random.RandomState(3)
    orders = [random.permutation(70) for _ in range(4)]
    for column in (0, 15, 17):
        signs = np.where(present[:, column], 1, -1) * ~ignore[:, column]
        w, b = algorithm1(kernel, normalised(X, kernel), signs, orders, **settings)
        np.testing.assert_allclose(model.coef_[column], w, atol=1e-3 * abs(w).max())
        assert model.intercept_[column] == pytest.approx(b, abs=1e-5)


def test_the_distilled_scores_follow_the_kernel_svms_on_unseen_rows(kernel):
    (X, y), (unseen, _) = histograms(90, 1000, total=1500), histograms(90, 1000, 3, 1, 1500)
    student, teacher = NSVM(kernel).fit(X, y), KernelSVM(kernel).fit(X, y)
    for rows, least in ((X, 0.999), (unseen, 0.97)):
        scores = [model.decision_function(rows).ravel() for model in (student, teacher)]
        assert np.corrcoef(scores)[0, 1] > least
