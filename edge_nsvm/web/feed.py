"""Hands frames from the live loop to whoever is waiting for one, and does nothing otherwise."""

import asyncio
import math
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.cameras import to_bgr
from edge_nsvm.inference.result import Result
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.pictures import jpeg, shrunk
from edge_nsvm.pictures.frames import Image, Pixels, View
from edge_nsvm.pictures.heatmap import overlay

SHOWN_PIXELS = 640 * 480
_LINGER_S = 3.0
_SAMPLES = 64


@dataclass(frozen=True)
class Sample:
    """One frame's cost."""

    number: int
    time_ms: float
    energy_mj: float
    gated: bool


@dataclass(frozen=True)
class Shot:
    """A frame that outlives the loop's buffer."""

    pixels: Pixels
    """Whole and unturned."""
    record: Record
    view: View
    evidence: NDArray[np.float32] | None
    samples: tuple[Sample, ...]
    """This frame's and those just before it."""

    @cached_property
    def plain_jpeg(self) -> bytes:
        return jpeg(self.pixels)

    @cached_property
    def heat_jpeg(self) -> bytes:
        if self.evidence is None:
            return self.plain_jpeg
        picture = self.pixels.copy()
        part = self.view.apply(picture)
        part[:] = overlay(part, self.evidence)
        return jpeg(picture)


@dataclass(frozen=True, eq=False)
class _Wish:
    most_pixels: int
    heat: bool
    shot: Future[Shot] = field(default_factory=Future)


class Feed(Output):
    """A viewer asks for each frame once it has shown the last, so a slow one builds no queue."""

    def __init__(self) -> None:
        self.fault = ""
        """Why there are no frames."""
        self._wishes: set[_Wish] = set()
        self._wished = threading.Condition()
        self._wished_s = -math.inf
        self._samples: deque[Sample] = deque(maxlen=_SAMPLES)
        self._count = 0
        self._explained: tuple[Result | None, NDArray[np.float32] | None] = None, None

    @property
    def watched(self) -> bool:
        return bool(self._wishes) or time.monotonic() - self._wished_s < _LINGER_S

    def wait_for_viewer(self, timeout_s: float) -> bool:
        with self._wished:
            return self._wished.wait_for(lambda: self.watched, timeout_s)

    async def next_shot(
        self, timeout_s: float, most_pixels: int = SHOWN_PIXELS, *, heat: bool = False
    ) -> Shot | None:
        wish = _Wish(most_pixels, heat)
        with self._wished:
            self._wishes.add(wish)
            self._wished.notify_all()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(wish.shot), timeout_s)
        except TimeoutError:
            return None
        finally:
            with self._wished:
                self._wishes.discard(wish)
                self._wished_s = time.monotonic()

    def write(self, image: Image, record: Record) -> None:
        self.fault = ""
        if not self.watched:
            self._samples.clear()
            return
        self._count += 1
        if record.result:
            time_ms = record.time_ms["total"]
            self._samples.append(Sample(self._count, time_ms, record.energy_mj, record.gated))
        with self._wished:
            wishes = [wish for wish in self._wishes if wish.shot.set_running_or_notify_cancel()]
            self._wishes.clear()
            if not wishes:
                return
            self._wished_s = time.monotonic()
        whole = to_bgr(image)
        view = record.classifier.model.view if record.classifier else View()
        evidence = self._evidence(image, record) if any(wish.heat for wish in wishes) else None
        kept = replace(record, classifier=None)
        shots = {
            size: Shot(shrunk(whole, size).copy(), kept, view, evidence, tuple(self._samples))
            for size in {wish.most_pixels for wish in wishes}
        }
        for wish in wishes:
            wish.shot.set_result(shots[wish.most_pixels])

    def outage(self, reason: str) -> None:
        self.fault = reason

    def _evidence(self, image: Image, record: Record) -> NDArray[np.float32] | None:
        """A gated frame repeats the last result, and so its evidence."""
        if record.classifier is None:
            return None
        if self._explained[0] is not record.result:
            self._explained = record.result, record.classifier.explain(image)
        return self._explained[1]
