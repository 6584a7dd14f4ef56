"""Where the live loop's records go: the `Output` protocol, and a module for each output."""

from edge_nsvm.outputs.record import Output, Record, State

__all__ = ["Output", "Record", "State"]
