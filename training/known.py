"""Learning what the taught photos are like. edge_nsvm/models/novelty.py has the method."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features._native import NoveltyMeter
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import COLOURS
from edge_nsvm.features.kernels import start_workers
from edge_nsvm.features.settings import FeatureSettings, Placement, Vocabulary
from edge_nsvm.models.novelty import AXES, SHARES, Known, weighed
from edge_nsvm.training.examples import Augmentation, Example
from edge_nsvm.training.folds import Fold
from edge_nsvm.training.outliers import outliers
from edge_nsvm.training.solver.packed import AnyHistogram

PROTOTYPES = 640
MOST_ORIGINALS = 480
"""Degraded photos are the other prototypes, so that poor light alone makes no outlier."""
NEIGHBOURS = 10
REACH_POWER = 0.8
SHRINKAGE = 0.005
"""An axis with this share of all the variance counts half."""
OUTLIERS = 48
OUTLIER_RIDGE = 5.0
OUTLIER_LOG_NOVELTY = 2.0
SCORE_WEIGHT = 0.3
BLANK_DETAIL = 1000
"""Or `NOISE_DETAIL` above a picture of one grey, if that is more."""
NOISE_DETAIL = 500
VARIED_PHOTOS = 600
"""This many distinct photos show by themselves how much later frames will vary."""
ONE_SITTING = 0.2
"""A squared distance between neighbours. A fixed camera gives 0.05, and varied photos 0.7."""
_IMPORTANCE = {"contrast": 0.8, "colour_shape": 0.6, "tone": 2.5, "grain": 0.8}
"""Of each channel in the summary; the others have 1."""

Indices: TypeAlias = NDArray[np.intp]
Summaries: TypeAlias = NDArray[np.float32]


def learn_known(
    examples: Sequence[Example],
    folds: Sequence[Fold],
    features: FeatureSettings,
    vocabulary: Vocabulary,
    distinct_photos: int,
    best_scores: NDArray[np.float64] | None,
) -> Known:
    """`best_scores` is of each held-out photo and its last augmentation, with margins at ±1."""
    summariser, extractor = _Summariser(features), Extractor(features, vocabulary, start_workers())
    others = np.array([summariser.summary(extractor.extract(p)) for p in outliers(OUTLIERS)])
    least_detail, histogram = _least_detail(examples, extractor), extractor.histogram
    novelties = []
    for fold in folds:
        meter = NoveltyMeter(histogram, _describe(fold.taught, summariser, others))
        for example in fold.held_out:
            # Its original and its last augmentation, which is the degraded one if there is any.
            for augmentation in (example.histograms[Augmentation.ORIGINAL], example.histograms[-1]):
                histogram.load(augmentation.bins, augmentation.values)
                novelties.append(meter.novelty())
    if best_scores is not None:
        pairs = zip(novelties, best_scores.ravel(), strict=True)
        novelties = [weighed(novelty, score, SCORE_WEIGHT) for novelty, score in pairs]
    originals, poorer = np.reshape(novelties, (-1, 2)).T
    # A few photos, or frames of one still scene, are so alike that they would reject a change of
    # light. So some of the degraded photos must pass too: the fewer the photos, the more of them.
    scarcity = max(0.0, 1 - distinct_photos / VARIED_PHOTOS)
    passing = (scarcity - 8 * np.array(SHARES)).clip(0)
    limits = np.maximum(_limits(originals), np.quantile(poorer, passing) * (passing > 0))
    known = _describe(examples, summariser, others)
    # Photos that lie close together are from one sitting, and later frames differ more.
    reach = float(np.median(known.reaches[: min(len(examples), MOST_ORIGINALS)]))
    limits *= 1 + 0.4 * scarcity / (1 + reach ** (1 / REACH_POWER) / ONE_SITTING) ** 2
    return replace(
        known,
        limits=limits.astype(np.float32),
        least_detail=least_detail,
        score_weight=0.0 if best_scores is None else SCORE_WEIGHT,
    )


def _least_detail(examples: Sequence[Example], extractor: Extractor) -> int:
    """Above a noisy wall's, unless a tenth of some class's photos have hardly more."""
    extractor.extract(np.full((64, 64), 128, np.uint8))
    flat = extractor.finder.detail()
    labels, details = np.array([(example.label, example.detail) for example in examples]).T
    tenths = (np.quantile(details[labels == c], 0.1, method="lower") for c in np.unique(labels))
    faintest = int(min(tenths)) - flat
    return min(max(BLANK_DETAIL, flat + NOISE_DETAIL), flat + faintest * 9 // 10 - 50)


def _limits(novelties: NDArray[np.float64]) -> NDArray[np.float64]:
    """Quantiles, and a log-normal's where there are too few photos to have seen that far out."""
    logs, shares = np.log(np.maximum(novelties, 1e-9)), np.array(SHARES)
    seen = np.quantile(logs, 1 - shares, method="higher")
    spread = logs.std() * (1 + 4 / len(logs))
    fitted = logs.mean() + spread * np.array([NormalDist().inv_cdf(1 - share) for share in SHARES])
    limits = np.where(shares * len(logs) < 5, np.maximum(seen, fitted), seen)
    return np.asarray(np.exp(np.minimum.accumulate(limits)))


def _pooled(placement: Placement) -> Indices | None:
    """Each bin's slot within its block's part of the summary, or None to leave the block out."""
    region, word = np.divmod(np.arange(len(placement.bins)), placement.words)
    block = placement.block
    if block.channel == "shape" and block.columns == 1:
        return None
    pooled = {
        "shape": region * 16 + word * 16 // placement.words,  # The first branch, by region
        "contrast": word // 64 * 4 + word % 4,  # The first branch, by contrast
        "colour_shape": word % COLOURS,  # Colour alone
        "colour_contrast": word // 49,  # Brightness, by contrast
        "tone": region * 7 + word // 49,  # Brightness, by region
    }
    others = word * min(placement.words, 256) // placement.words
    return np.asarray(pooled.get(block.channel, others))


class _Summariser:
    def __init__(self, features: FeatureSettings) -> None:
        slots, gains = np.full(features.bins, -1), list[float]()
        for placement in features.placements():
            pooled = _pooled(placement)
            if pooled is not None:
                slots[placement.bins.start : placement.bins.stop] = len(gains) + pooled
                importance = _IMPORTANCE.get(placement.block.channel, 1.0)
                gains += [(importance / placement.weight) ** 0.5] * (int(pooled.max()) + 1)
        self.gains = np.array(gains or [1.0], np.float32)
        self.slots = np.where(slots < 0, len(self.gains), slots).astype(np.uint16)

    def summary(self, histogram: AnyHistogram) -> Summaries:
        sums = np.bincount(self.slots[histogram.bins], histogram.values, len(self.gains) + 1)
        return np.sqrt(sums[:-1]).astype(np.float32) * self.gains


def _describe(examples: Sequence[Example], summariser: _Summariser, others: Summaries) -> Known:
    shuffled = [examples[i] for i in _classes_in_turn(examples, np.random.default_rng(0))]
    last = len(examples[0].histograms) - 1
    chosen = [(example, 0) for example in shuffled[: MOST_ORIGINALS if last else PROTOTYPES]]
    if last:
        # In a large set, they are of other photos than the originals.
        later = shuffled[MOST_ORIGINALS:] + shuffled[:MOST_ORIGINALS]
        chosen += [(example, last) for example in later[: PROTOTYPES - len(chosen)]]
    summaries = np.array(
        [summariser.summary(example.histograms[augmentation]) for example, augmentation in chosen],
        np.float64,
    )
    centre = summaries.mean(0)
    offsets = summaries - centre

    energies, mixes = np.linalg.eigh(offsets @ offsets.T)
    kept = np.flatnonzero(energies > 1e-9)[::-1][: min(AXES, len(examples))]
    axes, shrink = np.zeros((len(centre), AXES)), np.ones(AXES)
    axes[:, : len(kept)] = offsets.T @ mixes[:, kept] / np.sqrt(energies[kept])
    shrink[: len(kept)] = (1 + energies[kept] / (SHRINKAGE * energies.sum())) ** -0.5
    along = offsets @ axes
    points, residuals = along * shrink, (offsets**2).sum(1) - (along**2).sum(1)

    lengths = (points**2).sum(1) + residuals
    distances = lengths[:, None] + lengths - 2 * points @ points.T
    photos = np.array([example.index for example, _ in chosen])
    distances[photos[:, None] == photos] = np.inf
    nearest = np.sort(distances, 1)[:, : min(NEIGHBOURS, len(examples) - 1)].mean(1)
    reaches = np.maximum(nearest, 1e-6) ** REACH_POWER

    return Known(
        slots=summariser.slots,
        gains=summariser.gains,
        centre=centre.astype(np.float32),
        axes=axes.astype(np.float32),
        shrink=shrink.astype(np.float32),
        points=points.astype(np.float32),
        residuals=residuals.astype(np.float32),
        reaches=reaches.astype(np.float32),
        limits=np.zeros(len(SHARES), np.float32),
        least_detail=0,
        strangeness=_strangeness(offsets, others - centre).astype(np.float32),
    )


def _strangeness(own: NDArray[np.float64], others: NDArray[np.floating]) -> NDArray[np.float64]:
    """A ridge regression from the summary to 0 for taught photos, and more for outliers."""
    rows = np.vstack([own, others])
    rows -= rows.mean(0)
    products = rows @ rows.T
    products += np.eye(len(rows)) * (OUTLIER_RIDGE * products.diagonal().mean() + 1e-9)
    targets = OUTLIER_LOG_NOVELTY * (np.arange(len(rows)) >= len(own))
    return np.asarray(rows.T @ np.linalg.solve(products, targets - targets.mean()))


def _classes_in_turn(examples: Sequence[Example], random: np.random.Generator) -> NDArray[np.intp]:
    """A random order that takes from each class in turn, so small classes get prototypes."""
    labels = np.array([example.label for example in examples])
    turns = np.zeros(len(labels), int)
    for label in np.unique(labels):
        turns[labels == label] = random.permutation(int((labels == label).sum()))
    return np.argsort(turns, kind="stable")
