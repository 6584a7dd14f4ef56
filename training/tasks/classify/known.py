"""Learning what the taught photos are like. edge_nsvm/models/novelty.py has the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.features.extractor import Extractor, histogram_engine
from edge_nsvm.features.fast import COLOURS, LBP
from edge_nsvm.features.settings import FeatureSettings, Placement, Vocabulary
from edge_nsvm.models.novelty import AXES, SHARES, Known, leads_of
from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.duplicates import steadiness
from edge_nsvm.training.tasks.classify.augmentations import SMALL_AREA, Augmentation, Plan
from edge_nsvm.training.tasks.classify.examples import Example
from edge_nsvm.training.tasks.classify.outliers import outliers
from edge_nsvm.training.tasks.classify.profiles import TINY
from edge_nsvm.training.tasks.classify.solver.packed import PackedHistogram, pack
from edge_nsvm.training.tasks.classify.validation import HeldOut


@dataclass(frozen=True)
class _Detector:
    prototypes: int = 640
    axes: int = AXES
    score_weight: float = 0.3
    plain_outliers: bool = False


_DETECTORS = (
    # So few words leave distance a poor guide, and make any plain photo look like a plain crop.
    (64 * 64, _Detector(640, 16, score_weight=0.4, plain_outliers=True)),
    # The full tables would take longer than the words, and most of a small model's bytes.
    (TINY.features.area, _Detector(128, 8)),
    (SMALL_AREA - 1, _Detector(128, 16)),
    (math.inf, _Detector()),
)
"""By the largest working area that each serves."""
CLEAN_SHARE = 0.75
"""The other prototypes are hazy or degraded, so that poor light alone makes no outlier."""
NEIGHBOURS = 10
REACH_POWER = 0.8
SHRINKAGE = 0.005
"""An axis with this share of all the variance counts half."""
OUTLIERS = 48
OUTLIER_RIDGE = 1.0
OUTLIER_LOG_NOVELTY = 2.0
BLANK_DETAIL = 1000
"""Or `NOISE_DETAIL` above a picture of one grey, if that is more."""
NOISE_DETAIL = 500
VARIED_PHOTOS = 600
"""This many distinct photos show by themselves how much later frames will vary."""
STEADY_LAYOUT = 12.0
"""How much more the shapes' places count where the photos show one fixed scene. Light leaves them
alone, and a camera that is knocked aside moves them."""
DAYS_SPREAD = 0.88
"""The most deviation of log novelty that is allowed for, over a fixed camera's days."""
OUTLIER_GAPS = (0.7, 2.0)
"""The typical outlier's log novelty above the photos', between which the allowance grows from
nothing to that. Varied photos lie nearer to outliers, and have less room to give."""
_IMPORTANCE = {"contrast": 0.8, "colour_shape": 0.6, "tone": 2.5, LBP: 0.8}
"""Of each channel in the summary; the others have 1."""
TIE_SHARE, LEAD_PER_SHARE = 2 / 3, 8.0
"""Ties get this part of novelty's share. That times the second bounds the lead that is asked for:
past the 0.08 that it gives by default, most are right."""

Indices: TypeAlias = NDArray[np.intp]
Summaries: TypeAlias = NDArray[np.float32]


def probes(plan: Plan) -> list[int]:
    """Places in `plan`: the photo, the photo as it is expected, and the photo in other light."""
    clean, poor = _prototype_places(plan)
    return [0, clean[len(clean) // 3], (poor or clean)[0]]


@dataclass(frozen=True)
class Allowance:
    """For frames that differ from the photos by more than those do among themselves."""

    doubt: float
    """From 0 to 1: how far the limit is that of held-out photos in other light."""
    spread: float
    """The deviation of log novelty over other days."""
    spent: float = 0.5
    """The part of the share that may be unknown which goes to novelty."""

    def limited(self, known: Known, held_out: HeldOut) -> Known:
        """With the limits that suit these scores."""
        _, expected, poorer = (held_out.log_novelties + known.log_doubt(held_out.scores)).T
        # A normal's quantiles, so that the limit moves smoothly with the share.
        shares = self.spent * np.array(SHARES)
        deviations = np.array([NormalDist().inv_cdf(1 - share) for share in shares])
        other_days = poorer.mean() + self.spread * deviations
        limits = _log_limits(expected, shares, deviations)
        limits += self.doubt * (other_days - limits).clip(0)
        ties = TIE_SHARE * shares
        leads = np.minimum(
            np.quantile(leads_of(held_out.scores[:, 1]), ties), LEAD_PER_SHARE * ties
        )
        return replace(known, limits=np.exp(limits).astype("f4"), leads=leads.astype("f4"))


def learn_known(
    examples: Sequence[Example],
    folds: Sequence[Fold[Example]],
    features: FeatureSettings,
    vocabulary: Vocabulary,
    distinct_photos: int,
    has_margins: bool,
) -> tuple[Known, Allowance, NDArray[np.float64]]:
    """The detector but for its limits, and `HeldOut.log_novelties`.

    The scores count only if their margins are at ±1.
    """
    steady = steadiness([e.fingerprint for e in examples], [e.label for e in examples])
    summariser = _Summariser(features, float(np.interp(steady, (0.2, 0.5), (1, STEADY_LAYOUT))))
    extractor = Extractor(features, vocabulary, start_workers())
    detector = next(each for area, each in _DETECTORS if features.area <= area)
    foreign = [pack(extractor.extract(p)) for p in outliers(OUTLIERS, detector.plain_outliers)]
    others, plan = np.array([summariser.summary(each) for each in foreign]), examples[0].plan
    # A few photos, or frames of one still scene, are so alike that they would reject a change of
    # light. So do many small crops of one day.
    doubt = 1.0 if Augmentation.HAZY in plan else max(0.0, 1 - distinct_photos / VARIED_PHOTOS)
    known = _describe(examples, summariser, others, detector)
    logs = np.concatenate(
        [
            _log_novelties(
                _describe(fold.taught, summariser, others, detector),
                [example.histograms[place] for example in fold.held_out for place in probes(plan)],
                features,
            )
            for fold in folds
        ]
    ).reshape(-1, 3)
    gap = np.median(_log_novelties(known, foreign, features)) - logs[:, 2].mean()
    known = replace(known, least_detail=_least_detail(examples, extractor, doubt))
    if has_margins:
        known = replace(known, score_weight=detector.score_weight)
    return known, Allowance(doubt, float(np.interp(gap, OUTLIER_GAPS, (0, DAYS_SPREAD)))), logs


def _log_novelties(
    known: Known, histograms: Sequence[PackedHistogram], features: FeatureSettings
) -> NDArray[np.float64]:
    engine, novelties = histogram_engine(features, known.tables()), []
    for histogram in histograms:
        engine.run_histogram(*histogram.unpacked())
        novelties.append(engine.novelty)
    return np.asarray(np.log(np.maximum(novelties, 1e-9)))


def _least_detail(examples: Sequence[Example], extractor: Extractor, doubt: float) -> int:
    """Above a noisy wall's, unless a tenth of some class's photos have hardly more.

    Such a class, as an empty parking bay is, may have half as much on a dull day.
    """
    flat = extractor.run(np.full((64, 64), 128, np.uint8)).detail
    labels, details = np.array([(example.label, example.detail) for example in examples]).T
    tenths = (np.quantile(details[labels == c], 0.1, method="lower") for c in np.unique(labels))
    faintest = int((min(tenths) - flat) * (0.9 - 0.3 * doubt))
    return int(min(max(BLANK_DETAIL, flat + NOISE_DETAIL), flat + faintest - 50))


def _log_limits(
    logs: NDArray[np.float64], shares: NDArray[np.float64], deviations: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Quantiles, and a normal's where there are too few photos to have seen that far out."""
    seen = np.quantile(logs, 1 - shares)
    fitted = logs.mean() + logs.std() * (1 + 4 / len(logs)) * deviations
    limits = np.where(shares * len(logs) < 5, np.maximum(seen, fitted), seen)
    return np.asarray(np.minimum.accumulate(limits))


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
    def __init__(self, features: FeatureSettings, layout: float) -> None:
        slots, gains = np.full(features.bins, -1), list[float]()
        channels: set[str] = set()
        for placement in features.placements():
            pooled = _pooled(placement)
            if pooled is not None and placement.block.channel not in channels:
                channels.add(placement.block.channel)
                slots[placement.bins.start : placement.bins.stop] = len(gains) + pooled
                importance = (_IMPORTANCE | {"shape": layout}).get(placement.block.channel, 1.0)
                gains += [(importance / placement.weight) ** 0.5] * (int(pooled.max()) + 1)
        self.gains = np.array(gains or [1.0], np.float32)
        self.slots = np.where(slots < 0, len(self.gains), slots).astype(np.uint16)
        self.summary = cache(self._summary)

    def _summary(self, histogram: PackedHistogram) -> Summaries:
        bins, values = histogram.unpacked()
        sums = np.bincount(self.slots[bins], values, len(self.gains) + 1)
        return np.sqrt(sums[:-1]).astype(np.float32) * self.gains


def _prototype_places(plan: Plan) -> tuple[list[int], list[int]]:
    """In `plan`, of the clean pictures and of the poor ones."""
    clean, poor = (
        [place for kind in kinds for place, made in enumerate(plan) if made == kind]
        for kinds in (
            (Augmentation.ORIGINAL, Augmentation.TURNED),
            (Augmentation.HAZY, Augmentation.NOISY, Augmentation.BLURRED),
        )
    )
    return clean, poor


def _prototypes(examples: Sequence[Example], count: int) -> list[tuple[Example, int]]:
    """Photos, each with a place in its plan. In a large set no photo comes twice."""
    shuffled = [examples[i] for i in _classes_in_turn(examples, np.random.default_rng(0))]
    clean, poor = _prototype_places(examples[0].plan)

    def taken(places: list[int], skipped: int, most: int) -> list[tuple[Example, int]]:
        order = shuffled[skipped:] + shuffled[:skipped]
        pairs = (
            (example, places[(turn + row) % len(places)])
            for turn in range(len(places))
            for row, example in enumerate(order)
        )
        return list(islice(pairs, most))

    chosen = taken(clean, 0, int(CLEAN_SHARE * count) if poor else count)
    return chosen + taken(poor, len(chosen), count - len(chosen))


def _describe(
    examples: Sequence[Example], summariser: _Summariser, others: Summaries, detector: _Detector
) -> Known:
    chosen = _prototypes(examples, detector.prototypes)
    summaries = np.array(
        [summariser.summary(example.histograms[place]) for example, place in chosen], np.float64
    )
    centre = summaries.mean(0)
    offsets = summaries - centre

    energies, mixes = np.linalg.eigh(offsets @ offsets.T)
    kept = np.flatnonzero(energies > 1e-9)[::-1][: min(detector.axes, len(examples))]
    axes, shrink = np.zeros((len(centre), detector.axes)), np.ones(detector.axes)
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
        points=np.ascontiguousarray(points.T, np.float32),
        residuals=residuals.astype(np.float32),
        reaches=reaches.astype(np.float32),
        limits=np.zeros(len(SHARES), np.float32),
        least_detail=0,
        outlier_axis=_outlier_axis(offsets, others - centre).astype(np.float32),
    )


def _outlier_axis(own: NDArray[np.float64], others: NDArray[np.floating]) -> NDArray[np.float64]:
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
