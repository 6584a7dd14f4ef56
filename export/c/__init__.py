"""A model and the engine as a C library, for microcontrollers and phones."""

from edge_nsvm.export.c.library import export_c

__all__ = ["export_c"]
