"""Holding a source to the memory budget, also when its frames grow."""

import math
from collections.abc import Callable
from typing import TypeAlias

from edge_nsvm.common.errors import EdgeNsvmError

Admit: TypeAlias = Callable[[int], int | None]
"""Told the bytes that reading will take. It refuses them by raising `EdgeNsvmError`, and may
return how many more it would allow."""

_LEAST_BYTES_A_PIXEL = 12


class OverBudget(EdgeNsvmError):
    """Trying again would not help."""


class Admission:
    """Asks `admit` whenever a source needs more than it was allowed before."""

    def __init__(self, admit: Admit | None = None) -> None:
        self._admit = admit
        self._size = ""
        self.needs_bytes = 0
        self.most_pixels = math.inf
        """No larger frame would be allowed."""

    def ask(self, width: int, height: int, needs_bytes: int) -> None:
        size, before = f"{width}×{height}", self._size
        if needs_bytes > self.needs_bytes:
            try:
                self.allow(needs_bytes, self._admit(needs_bytes) if self._admit else None)
            except EdgeNsvmError as error:
                change = "are" if before in ("", size) else f"have grown from {before} to"
                raise OverBudget(f"its frames {change} {size}, and {error}") from error
        self._size = size

    def allow(self, needs_bytes: int, spare_bytes: int | None) -> None:
        self.needs_bytes = needs_bytes
        if spare_bytes is not None:
            self.most_pixels = (needs_bytes + spare_bytes) / _LEAST_BYTES_A_PIXEL
