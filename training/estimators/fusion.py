"""Late fusion: one classifier per channel, and the mean of their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.training.estimators.base import OneAgainstRest
from edge_nsvm.training.estimators.lanes import Array, Rows


def spread(training_scores: Array) -> float:
    """A channel's unit. An SVM's scores are near ±1, and an nSVM's may be near ±0.05."""
    return float(np.sqrt(training_scores.var(axis=0).mean())) or 1.0


def fuse(scores: Sequence[Array], spreads: Sequence[float]) -> Array:
    """The mean of several channels' scores, each in units of its `spread`."""
    scaled = [part / unit for part, unit in zip(scores, spreads, strict=True)]
    return np.asarray(np.mean(scaled, axis=0))


@dataclass(repr=False, eq=False)
class LateFusion(OneAgainstRest):
    """Fuses channels that stand side by side in X.

    `channels` pairs each of this package's estimators with its columns: a slice or indices.
    """

    channels: Sequence[tuple[OneAgainstRest, Any]] = ()

    def _check_parameters(self) -> None:
        if not self.channels:
            raise EdgeNsvmError("channels needs at least one (estimator, columns) pair")
        for estimator, _ in self.channels:
            estimator._check_parameters()

    def _rows(self, X: Any) -> Rows:
        return [estimator._rows(X[:, columns]) for estimator, columns in self.channels]

    def _fit(self, rows: Rows, signs: Array) -> None:
        self.estimators_ = [clone(estimator) for estimator, _ in self.channels]
        for estimator, channel in zip(self.estimators_, rows, strict=True):
            estimator.classes_, estimator.multilabel_ = self.classes_, self.multilabel_
            estimator._fit(channel, signs)
        self.spreads_ = [spread(scores) for scores in self._channel_scores(rows)]

    def _score(self, rows: Rows) -> Array:
        return fuse(self._channel_scores(rows), self.spreads_)

    def _channel_scores(self, rows: Rows) -> list[Array]:
        return [each._score(part) for each, part in zip(self.estimators_, rows, strict=True)]

    def _needs_histograms(self) -> bool:
        return any(get_tags(each).input_tags.positive_only for each, _ in self.channels)
