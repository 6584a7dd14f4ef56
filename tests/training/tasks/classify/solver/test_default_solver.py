import numpy as np
import pytest
from scipy.optimize import minimize

from edge_nsvm.features.extractor import SparseHistogram
from edge_nsvm.training.tasks.classify.solver import Problem, nsvm
from edge_nsvm.training.tasks.classify.solver._passes import LANES, Rows
from edge_nsvm.training.tasks.classify.solver.dual import DualKernel, solve_dual

BINS = 300


def histograms(count, classes, seed):
    topics = np.random.default_rng(0).dirichlet(np.full(BINS, 3), classes)
    random, labels = np.random.default_rng(seed), np.arange(count) % classes
    dense = np.array([random.multinomial(150, topics[label]) / 150 for label in labels], np.float32)
    sparse = [SparseHistogram(np.flatnonzero(x).astype(np.uint32), x[x > 0]) for x in dense]
    return dense, sparse, labels


def test_the_dual_reaches_the_minimum_of_the_primal():
    dense, sparse, labels = histograms(40, 2, seed=1)
    rows, ridge = Rows(sparse, BINS), np.linspace(0.1, 0.4, 40, dtype=np.float32)
    prior = np.linspace(0.5, 2, BINS, dtype=np.float32)
    kernel = DualKernel.of(rows, rows.bin_moments(), prior, ridge)
    signs = np.where(labels, 1, -1).astype(np.float32)
    slopes, bias = solve_dual(rows, kernel, np.repeat(signs[:, None], LANES, 1), 1e-5)

    mapped = np.c_[(np.sqrt(dense) - kernel.mean) * np.sqrt(kernel.prior), np.ones(40)]

    def primal(w):
        slack = np.maximum(0, 1 - signs * (mapped @ w))
        return (w @ w + slack**2 @ (1 / ridge)) / 2, w - (signs * slack / ridge) @ mapped

    best = minimize(primal, np.zeros(BINS + 1), jac=True, method="L-BFGS-B", tol=1e-12).x
    assert np.sqrt(dense) @ slopes[:, 0] + bias[0] == pytest.approx(mapped @ best, abs=5e-3)


@pytest.mark.parametrize("classes", [2, LANES, LANES + 3])
def test_one_float16_vector_follows_the_kernel_svm_on_unseen_histograms(classes):
    _, sparse, labels = histograms(20 * classes, classes, seed=1)
    unseen, unseen_sparse, _ = histograms(100, classes, seed=2)
    problem = Problem(sparse, labels, classes, BINS)
    machine = nsvm.solve(problem)
    x, w = unseen[..., None], machine.weights * machine.scales
    chi2 = (2 * x * w / (x + abs(w) + 1e-30)).sum(1, dtype=float)
    scores = machine.gain * (np.exp(chi2 / machine.gamma) + machine.biases)
    teacher = nsvm.quick_scores(problem, Rows(unseen_sparse, BINS))
    assert np.std(scores - teacher) < 0.2 * np.std(teacher)


def test_a_trusted_copy_outweighs_one_that_contradicts_it():
    _, sparse, labels = histograms(40, 2, seed=1)
    twice = [each for each in sparse for _ in range(2)]
    opposed = np.c_[labels, 1 - labels].ravel()
    for trust, expected in (((2.5, 0.4), labels), ((0.4, 2.5), 1 - labels)):
        problem = Problem(twice, opposed, 2, BINS, augmentations=2, trust=trust)
        assert (nsvm.quick_scores(problem, Rows(sparse, BINS)).argmax(1) == expected).all()


def test_without_the_hinge_the_dual_is_a_ridge_regression():
    dense, sparse, _ = histograms(40, 2, seed=1)
    rows, ridge = Rows(sparse, BINS), np.linspace(0.1, 0.4, 40, dtype=np.float32)
    kernel = DualKernel.of(rows, rows.bin_moments(), np.ones(BINS, np.float32), ridge)
    targets = np.random.default_rng(0).uniform(-1.5, 1.5, (40, LANES)).astype(np.float32)
    slopes, bias = solve_dual(rows, kernel, targets, 1e-5, hinged=False)
    mapped = np.c_[(np.sqrt(dense) - kernel.mean) * np.sqrt(kernel.prior), np.ones(40)]
    gram = mapped @ mapped.T
    exact = gram @ np.linalg.solve(gram + np.diag(ridge), targets)
    assert np.abs(np.sqrt(dense) @ slopes + bias - exact).max() < 0.03
