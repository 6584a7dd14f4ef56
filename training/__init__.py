"""Data sets, vocabulary, solvers, calibration and evaluation."""

from edge_nsvm.training.tasks.classify.trainer import Trained, train

__all__ = ["Trained", "train"]
