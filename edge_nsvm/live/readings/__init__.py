"""The stage after the state: objects' tracks, and the zones file's lines, numbers and alerts."""

from edge_nsvm.live.readings.stage import Readings

__all__ = ["Readings"]
