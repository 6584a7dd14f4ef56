"""What a camera saw, in SQLite: `recorder` chooses events, `writer` stores, and `store` reads."""

from edge_nsvm.outputs.history.recorder import History
from edge_nsvm.outputs.history.store import Store

__all__ = ["History", "Store"]
