"""How long jobs report their progress."""

import sys
from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a step's name, the units done and the units in all."""

_BAR_WIDTH = 24


def silent(step: str, done: int, total: int) -> None:
    """Report nothing."""


def progress_bar(step: str, done: int, total: int) -> None:
    """Draw a bar on a terminal's stderr. A log gets one line per finished step."""
    filled = _BAR_WIDTH * done // max(total, 1)
    line = f"{step:<22} [{'#' * filled:-<{_BAR_WIDTH}}] {done}/{total}"
    if sys.stderr.isatty():
        print(f"\r{line}\x1b[K", end="\n" if done >= total else "", file=sys.stderr, flush=True)
    elif done >= total:
        print(line, file=sys.stderr, flush=True)
