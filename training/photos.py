"""Training photos, read one at a time on every core."""

import hashlib
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar, cast

import cv2
import numpy as np
import PIL

import edge_nsvm
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.pictures.decode_memory import decode_bytes
from edge_nsvm.pictures.frames import Pixels, View, looked_at
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.cache import Arrays, Cache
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

    def only(self, indices: Sequence[int]) -> "Photos":
        """Some of them, for a first pass that leaves naming the unreadable ones to a later."""
        paths = [self.paths[index] for index in indices]
        return replace(self, paths=paths, unreadable=set(range(len(paths))))

    def key(self, index: int) -> object:
        """All that a photo's pixels in view, and training's work on them, depend on."""
        with suppress(OSError), self.paths[index].open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest(), self.view, _code_stamp()
        return self.paths[index]

    def map(
        self,
        step: str,
        new_tool: Callable[[], Tool],
        work: Callable[[Tool, int, Pixels], Outcome],
        indices: Sequence[int] | None = None,
    ) -> dict[int, Outcome]:
        """`work(tool, index, the pixels in view)` for each readable photo; one tool a thread."""
        return self._each(step, self._reader(new_tool, work), indices)

    def cached_map(
        self,
        step: str,
        new_tool: Callable[[], Tool],
        work: Callable[[Tool, int, Pixels], Arrays],
        settings: object,
    ) -> dict[int, Arrays]:
        """As `map`, but a photo that was worked on with these `settings` is not decoded again."""
        read, text = self._reader(new_tool, work), repr(settings)
        with closing(Cache()) as stored:
            return self._each(step, lambda n: stored.arrays((self.key(n), text), lambda: read(n)))

    def _reader(
        self, new_tool: Callable[[], Tool], work: Callable[[Tool, int, Pixels], Outcome]
    ) -> Callable[[int], Outcome]:
        local, large = threading.local(), 2 * self.decode_bytes > READING_BYTES

        def read(index: int) -> Outcome:
            if large:
                release_freed()
            pixels = self._read(self.paths[index])
            if not hasattr(local, "tool"):
                local.tool = new_tool()
            return work(local.tool, index, pixels)

        return read

    def _each(
        self, step: str, read: Callable[[int], Outcome], indices: Sequence[int] | None = None
    ) -> dict[int, Outcome]:
        indices = range(len(self.paths)) if indices is None else indices
        outcomes: dict[int, Outcome] = {}
        with ThreadPoolExecutor(self.threads) as threads:
            try:
                visits = [(index, threads.submit(read, index)) for index in indices]
                for done, (index, visit) in enumerate(visits, 1):
                    try:
                        outcomes[index] = visit.result()
                    except _Unreadable as error:
                        if index not in self.unreadable:
                            self.unreadable.add(index)
                            _log.warning("Skipped %s", error)
                    self.progress(step, done, len(indices))
            finally:
                threads.shutdown(cancel_futures=True)
        release_freed()
        if not outcomes:
            raise EdgeNsvmError(f"none of the photos can be read, such as {self.paths[0]}")
        return outcomes

    def _read(self, path: Path) -> Pixels:
        try:
            pixels = read_image(path, levels=self.view.levels)
        except EdgeNsvmError as error:
            raise _Unreadable(str(error)) from error
        try:
            return cast(Pixels, looked_at(pixels, self.view))
        except EdgeNsvmError as error:
            raise _Unreadable(f"{path}: {error}") from error


class _Unreadable(EdgeNsvmError):
    pass


@cache
def _code_stamp() -> bytes:
    """Changes with any upgrade or edit of the code that makes features from a file."""
    root = Path(edge_nsvm.__file__).parent
    digest = hashlib.sha256(f"{np.__version__} {cv2.__version__} {PIL.__version__}".encode())
    for folder in (root / "engine", root / "features", root / "pictures", Path(__file__).parent):
        for file in sorted([*folder.rglob("*.py"), *folder.rglob("*.so")]):
            digest.update(file.read_bytes())
    return digest.digest()
