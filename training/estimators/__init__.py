"""scikit-learn classifiers for histograms: the nSVM, its baselines and additive SVMs."""

from edge_nsvm.common.extras import needs_extra

with needs_extra("train"):
    from edge_nsvm.training.estimators.additive import FastAdditiveSVM
    from edge_nsvm.training.estimators.fusion import LateFusion
    from edge_nsvm.training.estimators.kernels import kernel_matrix
    from edge_nsvm.training.estimators.nsvm import NSVM
    from edge_nsvm.training.estimators.spline import SplineSVM
    from edge_nsvm.training.estimators.svm import ExplicitMapSVM, KernelSVM, LinearSVM

__all__ = [
    "NSVM",
    "ExplicitMapSVM",
    "FastAdditiveSVM",
    "KernelSVM",
    "LateFusion",
    "LinearSVM",
    "SplineSVM",
    "kernel_matrix",
]
