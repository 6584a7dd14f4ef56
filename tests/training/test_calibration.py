import numpy as np
import pytest

from edge_nsvm.training.calibration import fit_sharpness, fit_svm_sharpness, log_probabilities


def drawn(photos, sharpness, seed):
    """Scores of 4 classes, and labels for which `sharpness` is right."""
    random = np.random.default_rng(seed)
    scores = random.normal(0, 0.5, (photos, 4))
    chances = np.exp(log_probabilities(scores, sharpness))
    return scores, np.array([random.choice(4, p=row) for row in chances])


def test_the_prior_steadies_the_fit_to_few_photos():
    trials = [drawn(30, 3.0, seed) for seed in range(30)]
    plain, leaning = (
        np.mean([abs(np.log(fit(*trial) / 3.0)) for trial in trials])
        for fit in (fit_sharpness, fit_svm_sharpness)
    )
    assert leaning < 0.7 * plain


@pytest.mark.parametrize("sharpness", [0.7, 8.0])
def test_many_photos_overrule_the_prior(sharpness):
    assert fit_svm_sharpness(*drawn(3000, sharpness, 0)) == pytest.approx(sharpness, rel=0.15)
