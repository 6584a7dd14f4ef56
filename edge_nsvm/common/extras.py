"""Optional dependencies, which load only when used."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge_nsvm.common.errors import EdgeNsvmError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgeNsvmError(
            f"this needs the '{extra}' extra ({error.name} is missing). "
            f'In your clone of edge-nsvm, run: pip install ".[{extra}]"'
        ) from error
