"""Learning what good parts look like."""

from edge_nsvm.training.anomaly.trainer import train

__all__ = ["train"]
