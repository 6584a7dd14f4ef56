import numpy as np
import pytest

from edge_nsvm.training.calibration import fit_svm_temperature, fit_temperature, log_probabilities


def drawn(photos, temperature, seed):
    """Scores of 4 classes, and labels for which `temperature` is right."""
    random = np.random.default_rng(seed)
    scores = random.normal(0, 0.5, (photos, 4))
    chances = np.exp(log_probabilities(scores, temperature))
    return scores, np.array([random.choice(4, p=row) for row in chances])


def test_the_prior_steadies_the_fit_to_few_photos():
    trials = [drawn(30, 0.33, seed) for seed in range(30)]
    plain, leaning = (
        np.mean([abs(np.log(fit(*trial) / 0.33)) for trial in trials])
        for fit in (fit_temperature, fit_svm_temperature)
    )
    assert leaning < 0.7 * plain


@pytest.mark.parametrize("temperature", [1.4, 0.125])
def test_many_photos_overrule_the_prior(temperature):
    assert fit_svm_temperature(*drawn(3000, temperature, 0)) == pytest.approx(temperature, rel=0.15)
