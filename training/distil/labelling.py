"""Spreading a few labels over many pictures, by their embeddings.

1. Each embedding is averaged with its nearest neighbours', which draws clusters together.
2. A ridge regression on the labelled photos scores the unlabelled ones.
3. The surest of each class join the labelled ones, and the regression is fitted again.

Nothing assumes that the classes are equally common. The scores stay soft: a doubtful picture gets
middling scores and teaches no class, which is what keeps a lopsided pool from doing harm.
"""

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.novelty import leads_of
from edge_nsvm.training.backbone.head import fit_heads
from edge_nsvm.training.distil.networks import Embeddings

AXES = 200
NEIGHBOURS = 10
OWN_SHARE = 0.4
"""Of each smoothing step, what an embedding keeps of its original self."""
SMOOTHING_STEPS = 4
PENALTY = 1.0
ROUNDS = (0.4, 0.7)
"""How many pictures of each class join, as shares of the median class, so none can take over."""
LABELLED_WEIGHT = 3
FAMILIAR_SHARE = 0.75
"""A picture with this share of the labelled photos' usual similarity is never left out."""
_BLOCK = 256

Indices = NDArray[np.intp]


class Labeller:
    """The smoothing uses no labels, so one labeller serves every fold of a validation."""

    def __init__(self, own: Embeddings, pool: Embeddings) -> None:
        self._raw_own, self._raw_pool = own, pool
        points = leading_axes(unit(np.vstack([own, pool]) - own.mean(0)), AXES)
        smooth = _smoothed(points)
        self.own, self.pool = smooth[: len(own)], smooth[len(own) :]

    def familiar(self, rows: Indices) -> NDArray[np.bool_]:
        """Which pictures of the pool resemble the labelled `rows` at all.

        The limit is loose, since another day's light must pass, and a foreign picture that
        passes gets middling scores.
        """
        own = self._raw_own[rows]
        among = _nearest(own, own, 2, skip_self=True)[1].mean(1)
        least, usual = np.quantile(among, (0.02, 0.5))
        limit = min(2 * least - usual, FAMILIAR_SHARE * usual)
        return np.asarray(_nearest(self._raw_pool, own, 2)[1].mean(1) >= limit)

    def scores(
        self, rows: Indices, labels: Indices, rounds: tuple[float, ...] = ROUNDS
    ) -> tuple[Embeddings, Embeddings]:
        """Of every labelled photo and of the pool, from the `labels` of `rows` alone.

        A score is near 1 for a picture's class and near 0 for the others.
        """
        own, classes = self.own[rows], labels.max() + 1
        familiar = self.pool[self.familiar(rows)]
        (head,) = fit_heads(own, labels, [PENALTY])
        for share in rounds if len(familiar) else ():
            scores = head.scores(familiar)
            likely, order = scores.argmax(1), np.argsort(-leads_of(scores), kind="stable")
            counts = np.bincount(likely, minlength=classes)
            most = share * np.quantile(counts, 0.5, method="lower")
            sure = np.concatenate(
                [
                    order[likely[order] == c][: int(min(n * 2 / 3, most))]
                    for c, n in enumerate(counts)
                ]
            )
            (head,) = fit_heads(
                np.vstack([own.repeat(LABELLED_WEIGHT, 0), familiar[sure]]),
                np.concatenate([labels.repeat(LABELLED_WEIGHT), likely[sure]]),
                [PENALTY],
            )
        own, pool = (head.scores(side) + 1 / classes for side in (self.own, self.pool))
        return own.astype(np.float32), pool.astype(np.float32)


def unit(vectors: Embeddings) -> Embeddings:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))


def leading_axes(points: Embeddings, count: int) -> Embeddings:
    """The points along the `count` directions that hold most of them, by subspace iteration."""
    if points.shape[1] <= count:
        return points
    axes = np.random.default_rng(0).standard_normal((points.shape[1], count), np.float32)
    for _ in range(3):
        axes = np.linalg.qr(points.T @ (points @ axes))[0]
    return points @ axes


def _nearest(
    points: Embeddings, among: Embeddings, count: int, skip_self: bool = False
) -> tuple[Indices, Embeddings]:
    """The rows of `among` that are most like each point, and their similarities."""
    count = max(1, min(count, len(among) - skip_self))
    rows, found = np.zeros((len(points), count), np.intp), np.zeros((len(points), count), "f4")
    for start in range(0, len(points), _BLOCK):
        block = slice(start, start + _BLOCK)
        alike = points[block] @ among.T
        if skip_self:
            np.fill_diagonal(alike[:, block], -1)
        rows[block] = np.argpartition(-alike, count - 1, 1)[:, :count]
        found[block] = np.take_along_axis(alike, rows[block], 1)
    return rows, found


def _smoothed(points: Embeddings) -> Embeddings:
    """Diffusion over the nearest-neighbour graph, with weights divided by both ends' degrees."""
    rows, alike = _nearest(points, points, NEIGHBOURS, skip_self=True)
    weights = alike.clip(0) ** 3 / 2
    degrees = weights.sum(1) + np.bincount(rows.ravel(), weights.ravel(), len(rows)) + 1e-9
    weights = (weights / np.sqrt(degrees[:, None] * degrees[rows])).astype(np.float32)
    smooth = points
    for _ in range(SMOOTHING_STEPS):
        around = np.zeros_like(points)
        for neighbours, weight in zip(rows.T, weights.T[..., None], strict=True):
            around += weight * smooth[neighbours]
            np.add.at(around, neighbours, weight * smooth)
        smooth = OWN_SHARE * points + (1 - OWN_SHARE) * around
    return unit(smooth)
