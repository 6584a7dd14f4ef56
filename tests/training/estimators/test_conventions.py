import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators import (
    NSVM,
    ExplicitMapSVM,
    FastAdditiveSVM,
    KernelSVM,
    LateFusion,
    LinearSVM,
    SplineSVM,
)
from tests.training.estimators.reference import histograms

ON_HISTOGRAMS = [
    NSVM(),
    NSVM("intersection"),
    NSVM("chi2", solver="algorithm1", epochs=20),
    KernelSVM(),
    ExplicitMapSVM(),
    FastAdditiveSVM(evaluation="search"),
    FastAdditiveSVM("chi2", bins=16),
    SplineSVM(degree=2),
    LateFusion([(KernelSVM("chi2"), slice(None)), (LinearSVM(), slice(0, 20))]),
]
EVERY = [*ON_HISTOGRAMS, LinearSVM(), NSVM("rbf-euclidean", solver="algorithm1", epochs=20)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(EVERY)
def test_scikit_learn_accepts_the_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", EVERY, ids=repr)
def test_dense_and_sparse_counts_give_one_accurate_classifier(estimator):
    (X, y), (unseen, truth) = histograms(150, total=200), histograms(150, seed=1, total=200)
    dense, other = clone(estimator).fit(X, y), clone(estimator).fit(sparse.coo_matrix(X), y)
    assert dense.score(unseen, truth) > 0.75
    scores = other.decision_function(sparse.csc_array(unseen * 4))
    np.testing.assert_allclose(scores, dense.decision_function(unseen), atol=1e-5)


@pytest.mark.parametrize("estimator", ON_HISTOGRAMS, ids=repr)
@pytest.mark.parametrize(
    ("value", "message"), [(-1, "Negative values"), (np.nan, "NaN or inf"), (np.inf, "NaN or inf")]
)
def test_a_bad_value_is_refused_with_its_place(estimator, value, message):
    X, y = histograms(12)
    fitted = clone(estimator).fit(X, y)
    X[7, 3] = value
    for call in (lambda: clone(estimator).fit(X, y), lambda: fitted.predict(sparse.csr_array(X))):
        with pytest.raises(EdgeNsvmError, match=f"{message}.*row 7, column 3"):
            call()


@pytest.mark.parametrize("estimator", EVERY, ids=repr)
def test_empty_and_identical_rows_get_finite_scores(estimator):
    for X in (np.zeros((6, 5)), np.ones((6, 5)), np.eye(6, 5) * 1e300):
        assert np.isfinite(clone(estimator).fit(X, [0, 1] * 3).decision_function(X)).all()


@pytest.mark.parametrize("estimator", EVERY, ids=repr)
def test_an_ignored_label_has_no_effect(estimator):
    X, y = histograms()
    present = np.stack([y == 0, y != 1], axis=1).astype(int)
    ignore = np.random.default_rng(0).random(present.shape) < 0.3
    flipped = present ^ ignore
    first = clone(estimator).fit(X, present, ignore=ignore).decision_function(X)
    second = clone(estimator).fit(X, flipped, ignore=ignore).decision_function(X)
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, clone(estimator).fit(X, flipped).decision_function(X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (NSVM("hellinger"), "kernel must be one of intersection, chi2"),
        (NSVM(solver="adam"), "solver must be"),
        (NSVM(regularisation=-1), "regularisation must be a positive"),
        (KernelSVM(gamma=0), "gamma must be a positive"),
        (FastAdditiveSVM("chi2", evaluation="search"), "only intersection"),
        (FastAdditiveSVM(bins=2.5), "bins must be a whole number"),
        (SplineSVM(degree=4), "degree must be"),
        (LateFusion(), "at least one"),
    ],
)
def test_a_bad_parameter_is_named(estimator, message):
    with pytest.raises(EdgeNsvmError, match=message):
        estimator.fit(*histograms())


def test_a_class_with_no_positive_row_is_named():
    X, y = histograms()
    with pytest.raises(EdgeNsvmError, match="column 1 of y needs a positive"):
        NSVM().fit(X, np.stack([y == 0, y == 9], axis=1))
