"""Which instruction set the compiled code uses."""

import os

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import Workers, kernel_names

MAX_THREADS = 64


def available_kernels() -> tuple[str, ...]:
    """The kernels that this CPU runs, fastest first."""
    return kernel_names()


def start_workers(threads: int = 1, kernels: str | None = None) -> Workers:
    """Use `kernels`, else those that EDGE_NSVM_KERNELS names, else the fastest."""
    available = available_kernels()
    name = kernels or os.environ.get("EDGE_NSVM_KERNELS") or available[0]
    if name not in available:
        raise EdgeNsvmError(f"this CPU has no '{name}' kernels; it has {', '.join(available)}")
    if not 1 <= threads <= MAX_THREADS:
        raise EdgeNsvmError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    return Workers(name, threads)
