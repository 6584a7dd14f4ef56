"""What is timed: a model of ours or a TFLite peer, behind one call. And the frames that it sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import TypeAlias

import cv2
import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.pictures.folders import composed, list_images
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image

FRAME_SIZE = (640, 480)
_FRAMES = 12
"""Enough that a frame has left a board's caches before its next turn."""

Step: TypeAlias = Callable[[Pixels], Mapping[str, float]]
"""Classifies a frame, and gives the milliseconds in `total` and by stage."""


@dataclass(frozen=True)
class Subject:
    path: Path
    is_peer: bool = False

    @property
    def name(self) -> str:
        return composed(self.path.name)

    def open(self, threads: int) -> Step:
        if not self.is_peer:
            classifier = Classifier(self.path, threads)
            return lambda frame: classifier.classify(frame).time_ms
        from edge_nsvm.benchmarks.peers import Peer

        cv2.setNumThreads(1)
        peer = Peer(self.path, threads)

        def step(frame: Pixels) -> Mapping[str, float]:
            start = perf_counter()
            try:
                peer.run(frame)
            except (cv2.error, RuntimeError, TypeError, ValueError) as error:
                raise EdgeNsvmError(f"{self.path}: it does not take one RGB image") from error
            return {"total": 1e3 * (perf_counter() - start)}

        return step


def read_frames(folder: Path, count: int = _FRAMES) -> list[Pixels]:
    """BGR frames from photos spread evenly through `folder`."""
    paths = list_images(folder)
    if not paths:
        raise EdgeNsvmError(f"{folder}: holds no photos")
    photos = (read_image(paths[i * len(paths) // count]) for i in range(count))
    frames = (cv2.resize(photo, FRAME_SIZE, interpolation=cv2.INTER_AREA) for photo in photos)
    return [
        np.asarray(frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), np.uint8)
        for frame in frames
    ]


def made_up_frames() -> list[Pixels]:
    """Noise with detail at every scale, as photos have, so that it reaches as many words."""
    random, frames = np.random.default_rng(0), []
    for _ in range(_FRAMES):
        pixels = np.zeros((*FRAME_SIZE[::-1], 3), np.float32)
        for side in (4, 12, 36, 108, 324):
            noise = random.normal(0, 8, (side, side, 3)) + random.normal(0, 25, (side, side, 1))
            pixels += cv2.resize(noise.astype(np.float32), FRAME_SIZE)
        frames.append((128 + pixels).clip(0, 255).astype(np.uint8))
    return frames
