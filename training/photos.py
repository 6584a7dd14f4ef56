"""Training photos, read one at a time on every core."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.pictures.decode_memory import decode_bytes
from edge_nsvm.pictures.frames import Pixels, View, looked_at
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.cores import usable_cores
from edge_nsvm.training.memory import release_freed

READING_BYTES = 96 << 20
"""Large photos are read on fewer threads, down to one, to stay within this."""

Tool = TypeVar("Tool")
Outcome = TypeVar("Outcome")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photos:
    paths: Sequence[Path]
    view: View = field(default_factory=View)
    progress: Progress = silent
    unreadable: set[int] = field(default_factory=set)
    """Filled as they are met. Each is named once."""

    @cached_property
    def decode_bytes(self) -> int:
        """The most that reading one of them takes."""
        return max((decode_bytes(path)[0] for path in self.paths), default=0)

    @property
    def threads(self) -> int:
        return max(1, min(usable_cores(), READING_BYTES // max(self.decode_bytes, 1)))

    def sample(self, count: int, seed: int) -> list[int]:
        chosen = np.random.default_rng(seed).permutation(len(self.paths))[:count]
        return sorted(map(int, chosen))

    def map(
        self,
        step: str,
        new_tool: Callable[[], Tool],
        work: Callable[[Tool, int, Pixels], Outcome],
        indices: Sequence[int] | None = None,
    ) -> dict[int, Outcome]:
        """`work(tool, index, the pixels in view)` for each readable photo; one tool a thread."""
        indices = range(len(self.paths)) if indices is None else indices
        local, large = threading.local(), 2 * self.decode_bytes > READING_BYTES

        def visit(index: int) -> Outcome | EdgeNsvmError:
            if large:
                release_freed()
            try:
                pixels = self._read(self.paths[index])
            except EdgeNsvmError as error:
                return error
            if not hasattr(local, "tool"):
                local.tool = new_tool()
            return work(local.tool, index, pixels)

        outcomes: dict[int, Outcome] = {}
        with ThreadPoolExecutor(self.threads) as threads:
            try:
                visits = zip(indices, threads.map(visit, indices), strict=True)
                for done, (index, outcome) in enumerate(visits, 1):
                    if not isinstance(outcome, EdgeNsvmError):
                        outcomes[index] = outcome
                    elif index not in self.unreadable:
                        self.unreadable.add(index)
                        _log.warning("Skipped %s", outcome)
                    self.progress(step, done, len(indices))
            finally:
                threads.shutdown(cancel_futures=True)
        release_freed()
        if not outcomes:
            raise EdgeNsvmError(f"none of the photos can be read, such as {self.paths[0]}")
        return outcomes

    def _read(self, path: Path) -> Pixels:
        pixels = read_image(path, levels=self.view.levels)
        try:
            return cast(Pixels, looked_at(pixels, self.view))
        except EdgeNsvmError as error:
            raise EdgeNsvmError(f"{path}: {error}") from error
