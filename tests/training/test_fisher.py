import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.settings import Block, Placement
from edge_nsvm.features.sift.settings import SiftSettings
from edge_nsvm.training.fisher import FisherVectors
from edge_nsvm.training.paper import GRIDS, pyramid_blocks
from tests.support import PATTERNS, photo


def described(pattern, seed):
    sift = SiftSettings(90 * 70, pyramid_blocks("grey"), (1000, 700)).dense_sift(start_workers())
    return sift.describe(photo(pattern, seed))


@pytest.fixture(scope="module")
def images():
    return [described(pattern, seed) for seed in range(4) for pattern in PATTERNS]


@pytest.fixture(scope="module")
def fitted(images):
    return FisherVectors(12, 6, least_posterior=1e-12, random_state=0).fit(images)


def points_of(fisher, image):
    return (
        np.vstack([level.reshape(-1, 128) for level in image]) - fisher.centre_
    ) @ fisher.axes_.T


def log_densities(fisher, points):
    densities = norm.logpdf(points[:, None], fisher.means_, np.sqrt(fisher.variances_))
    return densities.sum(2) + np.log(fisher.weights_)


def test_vectors_follow_the_formula_in_the_histograms_regions(fitted):
    image = described("dots", 9)
    points, weights, expected = points_of(fitted, image), fitted.weights_[:, None], []
    q = softmax(log_densities(fitted, points), 1)[..., None]
    z = (points[:, None] - fitted.means_) / np.sqrt(fitted.variances_)
    terms = np.hstack([q * z / np.sqrt(weights), q * (z**2 - 1) / np.sqrt(2 * weights)])
    for rows, columns in GRIDS:
        placement = Placement(Block("grey", 1, rows, columns), range(0), 1, range(0), 1)
        grids = [placement.bins_of(np.zeros(level.shape[:2], int)).ravel() for level in image]
        for region in range(rows * columns):
            total = terms[np.concatenate(grids) == region].sum(0).ravel()
            expected.append(np.sign(total) * np.sqrt(abs(total) / abs(total).sum() / 8))
    np.testing.assert_allclose(fitted.transform([image])[0], np.concatenate(expected), atol=5e-4)


def test_dropping_small_posteriors_changes_little(images, fitted):
    pruned = clone(fitted).set_params(least_posterior=FisherVectors().least_posterior).fit(images)
    assert ((pruned.transform(images) * fitted.transform(images)).sum(1) > 0.98).all()


def test_a_step_of_the_mixture_is_scikit_learns():
    random = np.random.default_rng(0)
    sample = random.normal(random.integers(0, 3, (3000, 5)), random.uniform(0.5, 1, 5))
    before, after = (
        FisherVectors(4, 3, least_posterior=1e-12, max_iter=steps, random_state=0).fit([[sample]])
        for steps in (2, 3)
    )
    peer = GaussianMixture(3, covariance_type="diag", max_iter=1)
    weights = before.weights_ / before.weights_.sum()
    peer.set_params(weights_init=weights, means_init=before.means_)
    peer.set_params(precisions_init=1 / before.variances_)
    with pytest.warns(ConvergenceWarning):
        peer.fit((sample - before.centre_) @ before.axes_.T)
    np.testing.assert_allclose(after.weights_, peer.weights_, atol=1e-4)
    np.testing.assert_allclose(after.means_, peer.means_, atol=1e-4)
    np.testing.assert_allclose(after.variances_, peer.covariances_, atol=1e-4)


def test_the_defaults_give_the_papers_327680_values_at_unit_length(images):
    one_blank_patch = [np.zeros((1, 1, 128), np.uint8)]
    vectors = FisherVectors(max_iter=2).fit(images).transform([images[0], one_blank_patch])
    assert vectors.shape == (2, 327_680)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-3)


def test_a_pipeline_with_a_linear_svm_labels_new_photos(images):
    # Given a Gaussian of its own, a pattern's gradients would average zero and tell nothing.
    pipeline = make_pipeline(FisherVectors(12, 1, random_state=0), LinearSVC())
    pipeline.fit(images, PATTERNS * 4)
    assert tuple(pipeline.predict([described(pattern, 9) for pattern in PATTERNS])) == PATTERNS


def test_bad_use_is_refused(images, fitted):
    with pytest.raises(NotFittedError):
        FisherVectors().transform(images)
    with pytest.raises(ValueError, match="finite"):
        fitted.transform([[np.full((2, 2, 128), np.nan)]])
