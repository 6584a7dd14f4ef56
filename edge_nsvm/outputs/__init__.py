"""Where the live loop's records go: the `Output` protocol, and a module for each output."""

from edge_nsvm.outputs.output import Output
from edge_nsvm.outputs.record import Record
from edge_nsvm.outputs.state import State

__all__ = ["Output", "Record", "State"]
