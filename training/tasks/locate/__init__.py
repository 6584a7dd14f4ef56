"""Learning to find and count small objects."""

from edge_nsvm.training.tasks.locate.trainer import train

__all__ = ["train"]
