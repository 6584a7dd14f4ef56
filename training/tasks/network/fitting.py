"""Fitting the network to maps of what each position should score, on small crops of the cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.network import INPUTS
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.network.layers import Floats, Layers

Spot: TypeAlias = tuple[int, int, int]
"""A sample's index, and a row and a column of its cells."""

CROP = 20
"""Positions along a crop's side, unless the network's window needs more."""
BATCH = 8
RATE = 0.01
POSITIVE_WEIGHT = 3
LIGHT = 0.2
"""Brightness and contrast each vary by up to this share."""
MINING, REFINING = (0.3, 0.6), (0, 0.2, 0.4, 0.6, 0.8)
"""When false finds are sought, in shares of the steps."""
_MINED_SAMPLES = 100
_HARD_SPOTS = 60
_NOISE_STEPS = 4
_UPENDING_TRIED, _UPENDING_CROPS, _UPENDING_LOSS = 0.2, 48, 1.2
_MIRRORED = [4, 3, 2, 1, 0, 7, 6, 5, 8, 9, 10, 11]
_UPENDED = [0, 7, 6, 5, 4, 3, 2, 1, 8, 9, 10, 11]


class Sample(Protocol):
    @property
    def cells(self) -> Pixels:
        """[row][column][channel], as the engine gives them to the network."""

    def targets(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """[row][column][class], from 0 to 1, for the patches that start at these cells."""

    def spots(self) -> Sequence[tuple[int, int, int]]:
        """The class, row and column of each thing to be found."""


@dataclass(frozen=True)
class Augmentation:
    """How crops vary, besides in light and by being mirrored."""

    upright: bool = False
    """The scene may have an up, so crops are turned upside down only if the half-trained network
    does nearly as well on such crops."""
    unmirrored: float = 0.2
    """The last steps' share with no flips, so that classes which differ by direction come apart."""
    tint: float = 0
    """The deviation of a crop's shift in brightness and colour, as a share of the photos' own.
    Without it, a network that was taught people in dark coats overlooks one in red."""
    noise: bool = False
    """Some crops are sensor noise alone, in which there is nothing to find."""


@dataclass(frozen=True)
class Fitted:
    layers: Layers
    mean: Floats
    spread: Floats
    """The network takes (cells − mean) / spread."""

    def outputs(self, cells: Pixels) -> list[Floats]:
        return [each[0] for each in self.layers.forward((cells[None] - self.mean) / self.spread)]


def fit(
    samples: Sequence[Sample],
    classes: int,
    dilations: Sequence[int],
    steps: int,
    seed: int,
    augmentation: Augmentation,
    on_step: Callable[[], None] = lambda: None,
    start: Fitted | None = None,
) -> Fitted:
    """Of each batch, three crops show a thing of a random class, and two a recent false find.

    A `start` is refined in place. It knows the easy cases, so false finds get twice the crops and
    up to four times the weight, which is safe only where every thing is marked.
    """
    random = np.random.default_rng(seed)
    some = samples[:: len(samples) // 100 + 1]
    values = np.concatenate([each.cells[::5, ::5].reshape(-1, INPUTS) for each in some])
    mean, spread = values.mean(0).astype(np.float32), values.std(0).astype(np.float32) + 2
    fitted = start or Fitted(Layers(len(mean), dilations, classes, random), mean, spread)
    by_class: dict[int, list[Spot]] = {}
    spots = [sample.spots() for sample in samples]
    for index, own in enumerate(spots):
        for label, row, column in own:
            by_class.setdefault(label, []).append((index, row, column))
    empty = [index for index, own in enumerate(spots) if not own]
    things, hard = list(by_class.values()) or [[]], list[Spot]()
    smallest = np.min([sample.cells.shape[:2] for sample in samples], 0)
    shape = np.minimum(2 * max(CROP, 2 * sum(dilations) + 4), smallest) // 2 * 2
    upend = not augmentation.upright
    mining, hard_crops = (REFINING, 4) if start else (MINING, 2)

    for step in range(steps):
        if step in [int(steps * share) for share in mining]:
            hard = _false_finds(fitted, samples, empty, random)
        if not upend and step == int(steps * _UPENDING_TRIED):
            pools = [things[i % len(things)] for i in range(_UPENDING_CROPS)]
            upend = _bears_upending(fitted, *_batch(samples, pools, shape, (False, False), random))
        pools = [things[i] for i in random.integers(len(things), size=3)] + [hard] * hard_crops
        pools += [[]] * (BATCH - len(pools))
        flips = (True, upend) if step < steps * (1 - augmentation.unmirrored) else (False, False)
        crops, targets = _batch(samples, pools, shape, flips, random)
        if augmentation.noise and step % _NOISE_STEPS == 0:
            crops[-1], targets[-1] = _noise(crops[-1].shape, random), 0
        outputs = fitted.layers.forward(_relit(crops, fitted, augmentation.tint, random))
        # Cross-entropy, not a focal loss: that punishes finding an object that nobody marked.
        errors = _chances(outputs[-1]) - targets
        if start:
            errors *= 1 + 3 * errors * (targets == 0)
        errors *= (1 + POSITIVE_WEIGHT * targets) / (targets.size // classes)
        rate = RATE * min(1, (step + 1) / 30, 2 * (1 - step / steps))
        fitted.layers.learn(outputs, errors, rate)
        on_step()
    return fitted


def _chances(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-12, 12))))


def _bears_upending(fitted: Fitted, crops: Pixels, targets: Floats) -> bool:
    usual, upended = (
        ((_chances(fitted.layers.forward((c - fitted.mean) / fitted.spread)[-1]) - t) ** 2).sum()
        for c, t in ((crops, targets), (crops[:, ::-1, :, _UPENDED], targets[:, ::-1]))
    )
    return bool(upended < _UPENDING_LOSS * usual)


def _noise(shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    """About what the engine makes of grey noise of any strength and brightness."""
    strength, luma = random.uniform(0, (32, 127))
    cells = random.normal([strength] * 8 + [luma, 64, 64, 0], strength / 5, shape)
    cells[..., -1] = 0
    return cells.clip(0, 127).astype(np.uint8)


def _batch(
    samples: Sequence[Sample],
    pools: Sequence[Sequence[Spot]],
    shape: NDArray[np.intp],
    flips: tuple[bool, bool],
    random: np.random.Generator,
) -> tuple[Pixels, Floats]:
    crops, targets = zip(*(_crop(samples, p, shape, flips, random) for p in pools), strict=True)
    return np.stack(crops), np.stack(targets)


def _crop(
    samples: Sequence[Sample],
    pool: Sequence[Spot],
    shape: NDArray[np.intp],
    flips: tuple[bool, bool],
    random: np.random.Generator,
) -> tuple[Pixels, Floats]:
    """Around one of `pool`, or anywhere if that is empty."""
    draws = random.random(7).tolist()
    height, width = shape.tolist()
    if pool:
        index, row, column = pool[int(draws[0] * len(pool))]
        sample = samples[index]
    else:
        sample = samples[int(draws[0] * len(samples))]
        row, column = draws[1] * sample.cells.shape[0], draws[2] * sample.cells.shape[1]
    top, left = (
        int(min(max(at - side * (0.15 + 0.7 * draw), 0), whole - side))
        for at, side, draw, whole in zip(
            (row, column), (height, width), draws[3:5], sample.cells.shape[:2], strict=True
        )
    )
    cells = sample.cells[top : top + height, left : left + width]
    targets = sample.targets(np.arange(top, top + height, 2), np.arange(left, left + width, 2))
    if flips[0] and draws[5] < 0.5:
        cells, targets = cells[:, ::-1, _MIRRORED], targets[:, ::-1]
    if flips[1] and draws[6] < 0.5:
        cells, targets = cells[::-1, :, _UPENDED], targets[::-1]
    return cells, targets


def _relit(crops: Pixels, fitted: Fitted, tint: float, random: np.random.Generator) -> Floats:
    """Standardised, in other light. A cell's directions are square roots of the gradient."""
    gain, contrast = np.exp(random.uniform(-LIGHT, LIGHT, (2, len(crops), 1)))
    factors = np.hstack([np.sqrt(gain * contrast)] * 8 + [gain] * 4)
    offsets = np.zeros_like(factors)
    offsets[:, 9:11] = 64 * (1 - gain) + random.normal(size=(len(crops), 2))
    if tint:
        offsets[:, 8:11] += random.normal(0, tint * fitted.spread[8:11], (len(crops), 3))
    # Tiled along a row, since NumPy is slow over an innermost axis of twelve.
    factors, offsets = (
        np.tile((each / fitted.spread).astype(np.float32), crops.shape[2])[:, None]
        for each in (factors, offsets - fitted.mean)
    )
    rows = crops.reshape(*crops.shape[:2], -1) * factors + offsets
    return np.asarray(rows.reshape(crops.shape), np.float32)


def _false_finds(
    fitted: Fitted, samples: Sequence[Sample], empty: Sequence[int], random: np.random.Generator
) -> list[Spot]:
    """The highest-scoring place of each `empty` sample. Among marked objects, such a place is too
    often an object that nobody marked."""
    found = []
    for index in random.permutation(empty)[:_MINED_SAMPLES].tolist():
        logits = fitted.outputs(samples[index].cells)[-1]
        row, column, _ = np.unravel_index(logits.argmax(), logits.shape)
        found.append((float(logits.max()), (index, 2 * int(row), 2 * int(column))))
    return [spot for _, spot in sorted(found, reverse=True)[:_HARD_SPOTS]]
