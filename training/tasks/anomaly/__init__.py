"""Learning what good parts look like."""

from edge_nsvm.training.tasks.anomaly.trainer import train

__all__ = ["train"]
