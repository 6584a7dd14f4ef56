"""Made-up defects, painted on good photos, from which the network learns what does not belong.

Each joins a random shape with a random change, so that no one look stands for all defects.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels

Floats: TypeAlias = NDArray[np.float32]
Random: TypeAlias = np.random.Generator

_VISIBLE = 6
"""Grey levels by which a pixel must change to count as part of a defect."""
_BLACK = np.float32(10)
"""Added to grey levels, so that their ratios mean something in the dark."""


@dataclass(frozen=True)
class Fault:
    """A real defect, cut from a bad photo."""

    ratios: Floats
    """Of each pixel to its surroundings, as logarithms."""
    cover: Floats


def spoil(good: Pixels, count: int, random: Random) -> tuple[Pixels, Pixels]:
    """A copy of a BGR picture with `count` defects, and a mask that is 255 where they show."""
    spoiled, mask, detail = good.copy(), np.zeros(good.shape[:2], np.uint8), _detail(good)
    for _ in range(count):
        shape, changes = KINDS[int(random.integers(len(KINDS)))]
        cover = shape(random)
        part, own = _placed(good, detail, cover.shape, random)
        cover, before = cover[own][..., None], spoiled[part].astype(np.float32)
        after = changes[int(random.integers(len(changes)))](before, good, random).clip(0, 255)
        change = cover * (after - before)
        spoiled[part] = before + change + 0.5
        shows = _blurred(abs(change).max(2), 1) > _VISIBLE
        mask[part][shows & (cover[..., 0] > 0.3)] = 255
    return spoiled, mask


def cut_fault(bad: Pixels, scores: NDArray[np.int32]) -> Fault:
    """The places around the highest score that reach halfway to it from the median."""
    high = scores >= (int(scores.max()) + np.median(scores)) / 2
    regions = cv2.connectedComponents(high.astype(np.uint8))[1]
    worst = np.kron(regions == regions.flat[scores.argmax()], np.ones((8, 8), np.uint8))
    mask = np.zeros(bad.shape[:2], np.uint8)
    mask[7 : 7 + worst.shape[0], 7 : 7 + worst.shape[1]] = worst
    x, y, width, height = cv2.boundingRect(cv2.dilate(mask, np.ones((17, 17), np.uint8)))
    part = np.s_[y : y + height, x : x + width]
    ratios = (bad[part] + _BLACK) / (cv2.medianBlur(bad, 41)[part] + _BLACK)
    return Fault(np.log(ratios, dtype=np.float32), (mask[part] > 0).astype(np.float32))


def transplant(
    faults: Sequence[Fault], good: Pixels, count: int, random: Random
) -> tuple[Pixels, Pixels]:
    """As `spoil`, with real faults: flipped, turned, stretched, and fainter or stronger."""
    spoiled, mask, detail = good + _BLACK, np.zeros(good.shape[:2], np.uint8), _detail(good)
    surroundings = cv2.blur(spoiled, (15, 15))
    for index in random.integers(len(faults), size=count):
        ratios, cover = _warped_fault(faults[index], random)
        part, own = _placed(good, detail, cover.shape, random)
        # A faint copy lets the surface show through, so that it does not stand out as smooth.
        strength = _between(0.5, 1.3, random)
        share = min(strength, 1) * (1.6 * _blurred(cover, 3)).clip(0, 1)[own][..., None]
        fault = surroundings[part] * np.exp(max(strength, 1) * ratios[own])
        spoiled[part] += share * (fault - spoiled[part])
        mask[part][cover[own] > 0.5] = 255
    return (spoiled - _BLACK).clip(0, 255).astype(np.uint8), mask


def _warped_fault(fault: Fault, random: Random) -> list[Floats]:
    """It is turned only a little, as a process tends to make its faults one way."""
    sides, turn = np.array(fault.cover.shape[::-1]), 20 * random.normal()
    stretch = [random.choice((-1, 1)) * _between(0.7, 1.4, random) for _ in sides]
    linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] * stretch
    size = np.ceil(abs(linear) @ sides).astype(int)
    move = np.column_stack([linear, (size - linear @ sides) / 2])
    return [
        np.asarray(cv2.warpAffine(each, move, size.tolist(), flags=cv2.INTER_CUBIC), np.float32)
        for each in (fault.ratios, fault.cover)
    ]


def _detail(picture: Pixels) -> NDArray[np.float64]:
    """The running sum of the detail in each 4 × 4 pixels, so that few defects miss the part."""
    small = cv2.resize(picture[..., 1], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    detail = cv2.blur(abs(cv2.Laplacian(small, cv2.CV_32F)), (5, 5)) + 0.3
    return np.asarray(detail.cumsum(dtype=np.float64).reshape(detail.shape))


def _placed(
    picture: Pixels, detail: NDArray[np.float64], shape: Sequence[int], random: Random
) -> list[tuple[slice, ...]]:
    """The part of the picture that a shape covers, and the part of the shape in the picture."""
    drawn = np.searchsorted(detail.ravel(), random.random() * detail[-1, -1])
    sides = []
    for centre, side, whole in zip(
        divmod(drawn, detail.shape[1]), shape, picture.shape, strict=False
    ):
        start = 4 * int(centre) - side // 2
        first, last = max(start, 0), min(start + side, whole)
        sides.append((slice(first, last), slice(first - start, last - start)))
    return list(zip(*sides, strict=True))


def _anywhere(picture: Pixels, shape: Sequence[int], random: Random) -> tuple[slice, slice]:
    top, left = (int(random.integers(picture.shape[i] - shape[i] + 1)) for i in (0, 1))
    return slice(top, top + shape[0]), slice(left, left + shape[1])


def _between(low: float, high: float, random: Random) -> float:
    """Evenly on a logarithmic scale."""
    return float(low * (high / low) ** random.random())


def _blurred(values: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)


def _noise(shape: Sequence[int], grain: float, random: Random) -> Floats:
    coarse = random.standard_normal([int(side / grain) + 2 for side in shape[:2]], np.float32)
    size = shape[1], shape[0]
    return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC), np.float32)


def _canvas(points: NDArray[np.float64], margin: int) -> tuple[Pixels, NDArray[np.int32]]:
    """An empty picture that holds the points, and the points in sixteenths of its pixels."""
    points = points - points.min(0) + margin
    width, height = points.max(0).astype(int) + margin
    return np.zeros((height, width), np.uint8), (16 * points).astype(np.int32)


def _line(random: Random) -> Floats:
    """From a straight scratch to a jagged crack."""
    turns = random.normal(size=(2, 24)) * random.random((2, 1)) * [[0.2], [0.8]]
    length, width = _between(20, 160, random), round(_between(0.7, 4, random))
    return _stroke(turns, length, width, random.uniform(0.4, 1), random)


def _hairline(random: Random) -> Floats:
    """Long, nearly straight and a pixel wide, so that only its length tells it from grain."""
    turns = random.normal(size=(2, 24)) * [[0.08], [0.3 * random.random()]]
    return _stroke(turns, _between(50, 180, random), 1, 0.5, random)


def _stroke(
    turns: NDArray[np.float64], length: float, width: int, softness: float, random: Random
) -> Floats:
    """Each step has a turn that lasts, and one that does not."""
    angles = random.uniform(0, 2 * np.pi) + turns[0].cumsum() + turns[1]
    steps = np.stack([np.cos(angles), np.sin(angles)], 1) * length / len(angles)
    canvas, points = _canvas(steps.cumsum(0), 5)
    cv2.polylines(canvas, [points], False, (255,), width, cv2.LINE_AA, 4)
    return _blurred(np.divide(canvas, 255, dtype=np.float32), softness)


def _blob(radius: float, softness: float, random: Random) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    radii = radius * np.exp(random.normal(size=12) * random.uniform(0, 0.3))
    stretch = _between(1, 1.8, random)
    outline = radii * (np.cos(angles) * stretch + 1j * np.sin(angles) / stretch)
    outline *= np.exp(2j * np.pi * random.random())
    canvas, points = _canvas(np.stack([outline.real, outline.imag], 1), 3 + int(2 * softness))
    cv2.fillPoly(canvas, [points], (255,), cv2.LINE_8, 4)
    return _blurred(np.divide(canvas, 255, dtype=np.float32), softness)


def _spot(random: Random) -> Floats:
    return _blob(_between(2, 8, random), random.uniform(0.5, 1.2), random)


def _patch(random: Random) -> Floats:
    return _blob(_between(7, 32, random), random.uniform(0.5, 1.5), random)


def _stain(random: Random) -> Floats:
    return _blob(_between(12, 45, random), random.uniform(2, 5), random)


def _darker(part: Floats, good: Pixels, random: Random) -> Floats:
    return part * (1 - _between(0.25, 0.8, random))


def _dimmer(part: Floats, good: Pixels, random: Random) -> Floats:
    return part * (1 - _between(0.2, 0.6, random))


def _lighter(part: Floats, good: Pixels, random: Random) -> Floats:
    return part + float(part.mean() + 20) * _between(0.25, 0.8, random)


def _tinted(part: Floats, good: Pixels, random: Random) -> Floats:
    return np.asarray(part + random.normal(size=3) * 25, np.float32)


def _roughened(part: Floats, good: Pixels, random: Random) -> Floats:
    grain = _noise(part.shape, _between(1.5, 8, random), random)[..., None]
    rough = part * random.uniform(0.6, 1.2) + grain * (part + 40) * _between(0.12, 0.4, random)
    return np.asarray(rough, np.float32)


def _smoothed(part: Floats, good: Pixels, random: Random) -> Floats:
    return np.asarray(cv2.blur(part, (15, 15)), np.float32)


def _misplaced(part: Floats, good: Pixels, random: Random) -> Floats:
    source = good if random.random() < 0.5 else good.swapaxes(0, 1)
    if source.shape[0] < part.shape[0] or source.shape[1] < part.shape[1]:
        source = good
    return source[_anywhere(source, part.shape, random)].astype(np.float32)


def _warped(part: Floats, good: Pixels, random: Random) -> Floats:
    rows, columns = np.indices(part.shape[:2], np.float32)
    x, y = (each + 5 * _noise(part.shape, 12, random) for each in (columns, rows))
    return np.asarray(cv2.remap(part, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), np.float32)


Change: TypeAlias = Callable[[Floats, Pixels, Random], Floats]
KINDS: list[tuple[Callable[[Random], Floats], Sequence[Change]]] = [
    (_line, (_darker, _darker, _lighter)),
    *[(_hairline, (_dimmer, _dimmer, _dimmer, _lighter))] * 2,
    (_spot, (_darker, _darker, _lighter, _tinted)),
    (_stain, (_darker, _lighter, _tinted, _smoothed)),
    (_patch, (_misplaced, _warped)),
    (_patch, (_darker, _lighter, _roughened, _roughened)),
]
