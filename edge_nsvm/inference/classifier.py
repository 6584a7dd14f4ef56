"""From an image to its label."""

import os
import threading
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import Engine, ViewPose
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.inference.thresholds import checked_thresholds, decided_classes
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import DEFAULT_UNKNOWN, SHARES
from edge_nsvm.models.result import Result
from edge_nsvm.pictures.frames import Image
from edge_nsvm.pictures.levels import at_levels
from edge_nsvm.pictures.zones import Corners, before_view

if TYPE_CHECKING:
    from edge_nsvm.backbone.fusion import Fusion


class Classifier:
    """A loaded model with its buffers. Threads that share one take turns.

    `threads` cuts a frame's latency, and `kernels` forces an instruction set; neither changes a
    result. `unknown` is the share of photos of taught classes that may be called unknown: more is
    stricter, and 0 rejects only blank frames. `thresholds` gives classes the least confidence at
    which they are the label. `cascade` says whether a model's backbone runs only on frames where
    the words are unsure, or on all; None leaves that to the model. A frame as blank as a covered
    lens gives is unknown, unless `judge_blank` is set.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Model,
        threads: int = 1,
        *,
        kernels: str | None = None,
        unknown: float = DEFAULT_UNKNOWN,
        cascade: bool | None = None,
        thresholds: Mapping[str, float] | None = None,
        judge_blank: bool = False,
    ) -> None:
        self.model = model = path if isinstance(path, Model) else load_model(path)
        self.classes = model.classes
        require_range("the share of photos called unknown", unknown, 0, SHARES[-1])
        self.thresholds = checked_thresholds(thresholds or {}, decided_classes(model))
        self._unknown, self._cascade, self.judge_blank = unknown, cascade, judge_blank
        workers = start_workers(threads, kernels)
        self.kernels = workers.kernels
        self._extractor: Extractor | None = Extractor(
            model.features,
            model.head.vocabulary,
            workers,
            view=model.view,
            head=model.head_tables(),
            unknown=unknown,
            thresholds=[_least(self.thresholds.get(name)) for name in model.classes],
        )
        if judge_blank:
            self._extractor.engine.judge_blank()
        self._fusion = _open_backbone(model, threads, cascade)
        self._turn = threading.Lock()
        self._seen: tuple[object, ViewPose | None] | None = None
        _classifiers.add(self)

    @property
    def buffer_bytes(self) -> int:
        """The most that classifying will allocate, beyond what is held since loading.

        A zone that is not an upright rectangle adds 3 bytes for each of its pixels.
        """
        backbone = self._fusion.embedder.buffer_bytes if self._fusion else 0
        return self._opened().buffer_bytes + backbone

    def classify(
        self,
        image: Image,
        rgb: bool = False,
        *,
        corners: Corners | None = None,
        pose: ViewPose | None = None,
        frame: object = None,
    ) -> Result:
        """`image` is uint8: grey, BGR as OpenCV gives it, RGB with `rgb`, or `YuvPlanes`.

        A model that was taught on deeper pictures also takes their grey samples as they are.
        With `corners`, that zone is straightened first, and the model's view applies to it.
        A locating model counts the objects whose centres lie in it, and takes any polygon. Calls
        with one `frame`, a fresh `object()` for each image, share its look at the image.
        A follower's `pose` moves that zone, or else the model's crop.
        """
        with self._turn:
            engine = self._opened().engine
            if frame is None or (frame, pose) != self._seen or not engine.recount(corners):
                self._run(image, rgb, corners, pose)
                self._seen = frame, pose
            result = self.model.head.result(engine, self.classes)
            return replace(result, label=None, anomaly=None) if engine.withheld else result

    def explain(
        self,
        image: Image,
        rgb: bool = False,
        *,
        corners: Corners | None = None,
        pose: ViewPose | None = None,
    ) -> NDArray[np.float32]:
        """A small map over the model's view: positive where the nearest class's evidence lay.

        It shows the words' evidence alone, even where a backbone helped to choose the class. A
        locating or an anomaly model's map is 0 but at the objects or the defects.
        """
        with self._turn:
            return self._run(image, rgb, corners, pose).explain()

    def without_thresholds(self) -> "Classifier":
        """One that gives the answers that this one withholds: itself, if it has no thresholds."""
        if not self.thresholds:
            return self
        return Classifier(
            self.model, unknown=self._unknown, cascade=self._cascade, judge_blank=self.judge_blank
        )

    def close(self) -> None:
        """End the threads and free the buffers now, rather than when the object goes."""
        with self._turn:
            self._extractor = self._fusion = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _opened(self) -> Extractor:
        if self._extractor is None:
            raise EdgeNsvmError("the classifier is closed")
        return self._extractor

    def _run(
        self, image: Image, rgb: bool, corners: Corners | None, pose: ViewPose | None
    ) -> Engine:
        image, self._seen = at_levels(image, self.model.view.levels), None
        engine = self._opened().run(image, rgb, corners, pose)
        if (fusion := self._fusion) and fusion.is_needed(engine.confidence, engine.blank):
            image = before_view(image, self.model.view, corners, pose)
            scores, backbone = fusion.scores(image, rgb, engine.scores()), fusion.backbone
            engine.rescore(scores, backbone.inverse_temperature, backbone.judges_unknown)
            engine.lap("backbone")
        return engine


_classifiers: weakref.WeakSet[Classifier] = weakref.WeakSet()


def _least(threshold: float | None) -> float:
    """To the engine, 0 means that there is none."""
    return 0.0 if threshold is None else max(threshold, 1e-9)


def _free_turns() -> None:
    """A forked child lacks the thread whose turn it was. A frame leaves no state to repair."""
    for classifier in _classifiers:
        classifier._turn = threading.Lock()


os.register_at_fork(after_in_child=_free_turns)


def _open_backbone(model: Model, threads: int, cascade: bool | None) -> "Fusion | None":
    if model.head.backbone is None:
        if cascade:
            raise EdgeNsvmError("a cascade needs a model that was trained with --backbone")
        return None
    from edge_nsvm.backbone.fusion import Fusion  # Only this needs OpenCV and TFLite.

    return Fusion(model.head.backbone, model.view, threads, cascade)
