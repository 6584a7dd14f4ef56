"""Learning to find and count small objects."""

from edge_nsvm.training.locate.trainer import train

__all__ = ["train"]
