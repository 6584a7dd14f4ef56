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
UNMIRRORED = 0.2
"""The last steps see no mirror images, so that classes which differ by direction come apart."""
MINING = (0.3, 0.6)
_MINED_SAMPLES = 100
_HARD_SPOTS = 60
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
    on_step: Callable[[], None] = lambda: None,
    upend: bool = True,
    unmirrored: float = UNMIRRORED,
) -> Fitted:
    """Of each batch, three crops show a thing of a random class, and two a recent false find.

    Crops are mirrored, and with `upend` also turned upside down, but for the last `unmirrored`
    share of the steps.
    """
    random = np.random.default_rng(seed)
    some = samples[:: len(samples) // 100 + 1]
    values = np.concatenate([each.cells[::5, ::5].reshape(-1, INPUTS) for each in some])
    mean, spread = values.mean(0).astype(np.float32), values.std(0).astype(np.float32) + 2
    fitted = Fitted(Layers(len(mean), dilations, classes, random), mean, spread)
    by_class: dict[int, list[Spot]] = {}
    spots = [sample.spots() for sample in samples]
    for index, own in enumerate(spots):
        for label, row, column in own:
            by_class.setdefault(label, []).append((index, row, column))
    empty = [index for index, own in enumerate(spots) if not own]
    things, hard = list(by_class.values()) or [[]], list[Spot]()
    smallest = np.min([sample.cells.shape[:2] for sample in samples], 0)
    shape = np.minimum(2 * max(CROP, 2 * sum(dilations) + 4), smallest)

    for step in range(steps):
        if step in [int(steps * share) for share in MINING]:
            hard = _false_finds(fitted, samples, empty, random)
        pools = [things[i] for i in random.integers(len(things), size=3)] + [hard] * 2
        pools += [[]] * (BATCH - len(pools))
        flips = (True, upend) if step < steps * (1 - unmirrored) else (False, False)
        crops, wanted = zip(*(_crop(samples, p, shape, flips, random) for p in pools), strict=True)
        outputs = fitted.layers.forward(_relit(np.stack(crops), fitted, random))
        targets = np.stack(wanted)
        # Cross-entropy, not a focal loss: that punishes finding an object that nobody marked.
        errors = 1 / (1 + np.exp(-outputs[-1].clip(-12, 12))) - targets
        errors *= (1 + POSITIVE_WEIGHT * targets) / (targets.size // classes)
        rate = RATE * min(1, (step + 1) / 30, 2 * (1 - step / steps))
        fitted.layers.learn(outputs, errors, rate)
        on_step()
    return fitted


def _crop(
    samples: Sequence[Sample],
    pool: Sequence[Spot],
    shape: NDArray[np.intp],
    flips: tuple[bool, bool],
    random: np.random.Generator,
) -> tuple[Pixels, Floats]:
    """Around one of `pool`, or anywhere if that is empty."""
    draws = random.random(7).tolist()
    height, width = (int(side) // 2 * 2 for side in shape)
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


def _relit(crops: Pixels, fitted: Fitted, random: np.random.Generator) -> Floats:
    """Standardised, in other light. A cell's directions are square roots of the gradient."""
    gain, contrast = np.exp(random.uniform(-LIGHT, LIGHT, (2, len(crops), 1)))
    factors = np.hstack([np.sqrt(gain * contrast)] * 8 + [gain] * 4)
    offsets = np.zeros_like(factors)
    offsets[:, 9:11] = 64 * (1 - gain) + random.normal(size=(len(crops), 2))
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
