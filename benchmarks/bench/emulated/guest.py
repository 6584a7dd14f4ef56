"""Runs inside the emulator, and marks where each stage of a frame ends.

Arguments: a kind of subject, its file, and a NumPy file of frames. The first frames warm up. It
prints the stages' names, whose marks count from 1.
"""

import gc
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from edge_nsvm.devices.cost.trace import mark
from edge_nsvm.pictures.frames import Pixels

Subject: TypeAlias = Callable[[Pixels], object]

_stages: dict[str, int] = {}
_counting = False


def _end(stage: str) -> None:
    if _counting:
        mark(_stages.setdefault(stage, len(_stages) + 1))


def _classifier(path: Path) -> Subject:
    from edge_nsvm.inference.classifier import Classifier

    classifier = Classifier(path)
    classifier._opened().engine.on_lap(_end)
    return classifier.classify


def _litert(path: Path) -> Subject:
    import cv2

    from edge_nsvm.benchmarks.peers import Peer

    cv2.setNumThreads(1)
    return Peer(path).run


def _ncnn(path: Path) -> Subject:
    """As ncnn's own benchmark runs a network: with weights of zero, on a constant input."""
    import ncnn  # type: ignore[import-not-found]

    net, image = ncnn.Net(), ncnn.Mat(224, 224, 3)
    net.opt.num_threads = 1
    if net.load_param(str(path)) or net.load_model(str(path.with_suffix(".bin"))):
        sys.exit(f"ncnn cannot load {path}")
    image.fill(0.01)

    def run(_: Pixels) -> None:
        with net.create_extractor() as extractor:
            if extractor.input("input", image) or extractor.extract("output")[0]:
                sys.exit(f"ncnn cannot run {path}")

    return run


def main(kind: str, path: str, frames_path: str, warm_up: str) -> None:
    global _counting
    run = {"edge-nsvm": _classifier, "LiteRT": _litert, "ncnn": _ncnn}[kind](Path(path))
    frames = np.load(frames_path)
    gc.disable()
    for index, frame in enumerate(frames):
        _counting = index >= int(warm_up)
        if _counting:
            mark(0)
        run(frame)
        if _counting:
            _end("decision" if kind == "edge-nsvm" else "network")
    print(json.dumps(list(_stages)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
