"""From an image to its label."""

import os
import threading
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.stopwatch import Stopwatch
from edge_nsvm.features._native import NoveltyMeter
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.kernels import start_workers
from edge_nsvm.inference.result import Result
from edge_nsvm.models.file import load_model
from edge_nsvm.models.machine import MachineScorer, softmax
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN, weighed
from edge_nsvm.pictures.frames import Image, looked_at

if TYPE_CHECKING:
    from edge_nsvm.backbone.fusion import Fusion


class Classifier:
    """A loaded model with its buffers. Threads that share one take turns.

    `threads` cuts a frame's latency, and `kernels` forces an instruction set; neither changes a
    result. `unknown` is the share of photos of taught classes that may be called unknown: more is
    stricter, and 0 rejects only blank frames. `cascade` says whether a model's backbone runs only
    on frames where the words are unsure, or on all; None leaves that to the model.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Model,
        threads: int = 1,
        *,
        kernels: str | None = None,
        unknown: float = DEFAULT_UNKNOWN,
        cascade: bool | None = None,
    ) -> None:
        self.model = model = path if isinstance(path, Model) else load_model(path)
        self.classes = model.classes
        self._novelty_limit = model.known.limit(unknown)
        self._workers = start_workers(threads, kernels)
        self.kernels = self._workers.kernels
        self._extractor = Extractor(model.features, model.vocabulary, self._workers)
        self._scorer = MachineScorer(model.machine, self._extractor.histogram)
        self._meter = NoveltyMeter(self._extractor.histogram, model.known)
        self._fusion = _open_backbone(model, threads, cascade)
        self._turn = threading.Lock()

    @property
    def buffer_bytes(self) -> int:
        """The most that classifying will allocate, beyond what is held since loading."""
        features = self.model.features
        backbone = self._fusion.embedder.buffer_bytes if self._fusion else 0
        return features.buffer_bytes(self._workers.threads) + 12 * features.bins + backbone

    def classify(self, image: Image, rgb: bool = False) -> Result:
        """`image` is uint8: grey, BGR as OpenCV gives it, RGB with `rgb`, or `YuvPlanes`."""
        with self._turn:
            self._check_open()
            stopwatch = Stopwatch()
            with self._workers:
                self._extractor.count(looked_at(image, self.model.view, rgb), stopwatch)
                scores = self._scorer.scores()
            stopwatch.lap("score")
            blank = self._is_blank()
            known = not blank and self._is_familiar(max(scores))
            probabilities = softmax(scores, self.model.sharpness)
            if (fusion := self._fusion) and fusion.is_needed(max(probabilities), blank):
                stopwatch.lap("decision")
                scores = fusion.scores(image, rgb, scores)
                stopwatch.lap("backbone")
                probabilities = softmax(scores, fusion.backbone.sharpness)
        best = scores.index(max(scores))
        stopwatch.lap("decision")
        return Result(
            label=self.classes[best] if known else None,
            nearest=self.classes[best],
            confidence=probabilities[best],
            scores=dict(zip(self.classes, scores, strict=True)),
            probabilities=dict(zip(self.classes, probabilities, strict=True)),
            time_ms=stopwatch.stop(),
        )

    def explain(self, image: Image, rgb: bool = False) -> NDArray[np.float32]:
        """A small map over the model's view: positive where the nearest class's evidence lay.

        It shows the words' evidence alone, even where a backbone helped to choose the class.
        """
        from edge_nsvm.inference.evidence import evidence_map  # Only this needs OpenCV.

        with self._turn:
            self._check_open()
            maps = self._extractor.count(looked_at(image, self.model.view, rgb), Stopwatch())
            scores = self._scorer.scores()
            confidence = max(softmax(scores, self.model.sharpness))
            if self._fusion and self._fusion.is_needed(confidence, self._is_blank()):
                scores = self._fusion.scores(image, rgb, scores)
            return evidence_map(
                self.model, maps.copies(), self._extractor.kept(), scores.index(max(scores))
            )

    def close(self) -> None:
        """End the threads and free the buffers now, rather than when the object goes."""
        with self._turn:
            for part in ("_fusion", "_meter", "_scorer", "_extractor", "_workers"):
                vars(self).pop(part, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if not hasattr(self, "_workers"):
            raise EdgeNsvmError("the classifier is closed")

    def _is_blank(self) -> bool:
        return self._extractor.finder.detail() < self.model.known.least_detail

    def _is_familiar(self, best_score: float) -> bool:
        if self._novelty_limit == np.inf:
            return True
        novelty = weighed(self._meter.novelty(), best_score, self.model.known.score_weight)
        return novelty <= self._novelty_limit


def _open_backbone(model: Model, threads: int, cascade: bool | None) -> "Fusion | None":
    if model.backbone is None:
        if cascade:
            raise EdgeNsvmError("a cascade needs a model that was trained with --backbone")
        return None
    from edge_nsvm.backbone.fusion import Fusion  # Only this needs OpenCV and TFLite.

    return Fusion(model.backbone, model.view, threads, cascade)
