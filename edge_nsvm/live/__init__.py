"""The live loop: a source, a list of stages, and outputs."""

from edge_nsvm.inference.gate import MotionGate
from edge_nsvm.live.debounce import Debounce
from edge_nsvm.live.following import Following
from edge_nsvm.live.loop import Loop
from edge_nsvm.live.stopping import stop_on_signals
from edge_nsvm.outputs import Output, Record, State

__all__ = [
    "Debounce",
    "Following",
    "Loop",
    "MotionGate",
    "Output",
    "Record",
    "State",
    "stop_on_signals",
]
