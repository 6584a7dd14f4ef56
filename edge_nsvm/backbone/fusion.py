"""The words' scores and a network's, as one."""

import numpy as np

from edge_nsvm.backbone.embedder import Embedder
from edge_nsvm.backbone.settings import Backbone
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Image, View


class Fusion:
    def __init__(self, backbone: Backbone, view: View, threads: int, cascade: bool | None) -> None:
        self.backbone = backbone
        self._cascade = backbone.cascade if cascade is None else cascade
        try:
            self.embedder = Embedder(backbone.network, view, threads)
            if self.embedder.features != len(backbone.weights):
                raise EdgeNsvmError("its features do not fit its head")
            # OpenCV and BLAS take memory at their first use, which a budget must see beforehand.
            self.scores(np.zeros((480, 640, 3), np.uint8), False, backbone.biases.tolist())
        except EdgeNsvmError as error:
            raise EdgeNsvmError(f"the model's backbone, {backbone.name}: {error}") from error

    def is_needed(self, confidence: float, blank: bool) -> bool:
        """Given the words' confidence. A blank frame is unknown whatever the network says."""
        return not self._cascade or (confidence < self.backbone.threshold and not blank)

    def scores(self, image: Image, rgb: bool, word_scores: list[float]) -> list[float]:
        backbone = self.backbone
        head = self.embedder.embed(image, rgb) @ backbone.weights + backbone.biases
        return [
            backbone.word_share * words + network
            for words, network in zip(word_scores, head.tolist(), strict=True)
        ]
