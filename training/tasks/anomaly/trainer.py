"""From photos of good parts to a model that finds defects."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.models.heads.anomaly import ANOMALOUS, GOOD, Inspector
from edge_nsvm.models.heads.network import Network
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.data.depth import with_levels
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks import Trained
from edge_nsvm.training.tasks.anomaly.defects import spoil
from edge_nsvm.training.tasks.anomaly.limit import limit_for, seen_limit
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from edge_nsvm.training.tasks.network import reference
from edge_nsvm.training.tasks.network.layers import Floats
from edge_nsvm.training.tasks.network.model import (
    MIN_SIDE,
    CellReader,
    head_model,
    survey,
)
from edge_nsvm.training.tasks.network.runs import Job, fit_all, folds_of

FALSE_ALARMS = 0.02
LEAST_PHOTOS = 20
SIDE = 320
DILATIONS = (1, 2, 4)
STEPS = 1000
SPOILED_COPIES = 400
SHIFT = 0.02
LIGHT = (0.8, 1.15)
"""Each good photo has a copy that is shifted by up to that share, and lit between these."""
_MOST_PHOTOS = 600
_PIXELS_PER_DEFECT = 17_000
_WHOLE = View()


class _Spoiled:
    """A sample whose targets are where a made-up defect covers a sixth of a patch."""

    def __init__(self, cells: Pixels, mask: Pixels | None = None) -> None:
        self.cells, self._targets = cells, np.zeros(cells.shape[:2], np.uint8)
        if mask is not None:
            covered = cv2.resize(mask, cells.shape[1::-1], interpolation=cv2.INTER_AREA)
            patches = cv2.blur(covered, (2, 2), anchor=(0, 0))
            self._targets[:] = cv2.convertScaleAbs(patches, alpha=6)

    def targets(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        part = self._targets[rows[0] : rows[-1] + 1 : 2, columns[0] : columns[-1] + 1 : 2, None]
        return np.asarray(part / np.float32(255), np.float32)

    def spots(self) -> list[tuple[int, int, int]]:
        centres = cv2.connectedComponentsWithStats(self._targets >> 7)[3][1:]
        return [(0, int(row), int(column)) for column, row in centres]


@dataclass(frozen=True)
class _Photo:
    own: Pixels
    moved: Pixels
    spoiled: list[_Spoiled]


def train(
    data: str | os.PathLike[str],
    *,
    seed: int = 0,
    view: View = _WHOLE,
    size: int | None = None,
    false_alarms: float = FALSE_ALARMS,
    progress: Progress = silent,
) -> Trained:
    """`false_alarms` is the share of good photos that may be called anomalous.

    `size` is the side of a square with the working size's area.
    """
    require_range("the share of false alarms", false_alarms, 1e-4, 0.5)
    parts = read_parts(Path(data), "train")
    paths = parts.good
    if len(paths) >= LEAST_PHOTOS:
        photos = Photos(paths, with_levels(view, paths), progress)
        surveyed = survey(photos, photos.sample(_MOST_PHOTOS, seed))
        paths = [paths[index] for index in surveyed.sizes]
    if len(paths) < LEAST_PHOTOS:
        raise EdgeNsvmError(
            f"{data}: training needs {LEAST_PHOTOS} readable photos of good parts, and a hundred "
            f"are better. There are {len(paths)}"
        )
    own_side = round(math.sqrt(np.median(list(map(surveyed.pixels, surveyed.sizes)))))
    side = size or max(MIN_SIDE, min(SIDE, own_side))
    photos, held_out = replace(photos, paths=paths), folds_of([0] * len(paths)) == 1
    good = _read_good(photos, held_out, side, surveyed.brightness, seed)
    taught = [photo for index, photo in good.items() if not held_out[index]]
    tested = [photo for index, photo in good.items() if held_out[index]]

    samples = [each for photo in taught for each in (_Spoiled(photo.own), *photo.spoiled)]
    (network,) = fit_all([Job(samples, 1, DILATIONS, STEPS)], seed, "Training", progress)
    head = _weighed(_with_places(network, surveyed.brightness, taught), tested)

    def score(cells: Pixels) -> int:
        return int(reference.anomaly_scores(head, cells).max())

    own, moved = np.array([(score(photo.own), score(photo.moved)) for photo in tested]).T
    # No more of the user's own good photos may fail, so that adding a false alarm ends it.
    floor = seen_limit([*own, *(score(photo.own) for photo in taught)], false_alarms / 2)
    limit = max(limit_for(own, false_alarms), limit_for(moved, false_alarms), floor)
    summary = [
        f"Learned from {len(good)} good photos, at the size of {side}×{side} pixels.",
        f"{len(own)} held-out photos set the limit, for {100 * false_alarms:g}% false alarms.",
    ]
    bad: list[int] = []
    if parts.bad:
        found = replace(photos, paths=parts.bad, unreadable=set()).map(
            "Reading",
            lambda: CellReader(side, head.brightness),
            lambda reader, _, pixels: score(reader.read(pixels)),
        )
        bad = list(found.values())
        floor = max(floor, seen_limit(own, false_alarms))
        if near := [each for each in bad if floor < each <= limit]:
            limit = (floor + min(near)) / 2
            summary.append(
                f"It was then lowered to catch {len(near)} more of the bad photos, which may raise "
                f"the false alarms to {max(false_alarms, 1 / (len(own) + 1)):.0%}."
            )
        summary.append(f"It catches {sum(each > limit for each in bad)} of {len(bad)} bad photos.")
    margin = max(round(limit - float(np.median(own))), head.network_weight)
    head = replace(head, limit=int(limit), margin=margin, false_alarms=false_alarms)
    counts, passed = {GOOD: len(good), ANOMALOUS: len(bad)}, float(np.mean(own <= limit))
    model = head_model(head, counts, side, photos.view, surveyed, passed)
    return Trained(model, paths, "", tuple(summary))


def _read_good(
    photos: Photos, held_out: NDArray[np.bool_], side: int, brightness: int, seed: int
) -> dict[int, _Photo]:
    copies = max(1, round(SPOILED_COPIES * min(1, SIDE / side) ** 2 / np.sum(~held_out)))

    def read(reader: CellReader, index: int, pixels: Pixels) -> _Photo:
        random, own, spoiled = np.random.default_rng([seed, index]), reader.read(pixels), []
        size = 4 * own.shape[1] + 6, 4 * own.shape[0] + 6
        small = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
        for _ in range(0 if held_out[index] else copies):
            picture, mask = spoil(small, max(1, side**2 // _PIXELS_PER_DEFECT), random)
            spoiled.append(_Spoiled(reader.read(picture), mask[3:-3, 3:-3]))
        return _Photo(own, reader.read(_moved(pixels, random)), spoiled)

    return photos.map("Reading", lambda: CellReader(side, brightness), read)


def _moved(pixels: Pixels, random: np.random.Generator) -> Pixels:
    size = pixels.shape[1], pixels.shape[0]
    shift = np.hstack([np.eye(2), np.rint(random.uniform(-SHIFT, SHIFT, 2) * size)[:, None]])
    shifted = cv2.warpAffine(pixels, shift, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.convertScaleAbs(shifted, alpha=random.uniform(*LIGHT)), np.uint8)


def _with_places(network: Network, brightness: int, photos: Sequence[_Photo]) -> Inspector:
    """A Gaussian at each place. For a loose texture they all come out alike."""
    rows, columns = np.median([photo.own.shape[:2] for photo in photos], 0).astype(int) // 2
    means, squares = np.zeros((2, rows, columns, photos[0].own.shape[2]))
    for cells in (each for photo in photos for each in (photo.own, photo.moved)):
        values = reference.stretched(reference.pooled(cells), rows, columns)
        means += values / (2 * len(photos))
        squares += values**2 / (2 * len(photos))
    # Shared with the neighbours, as far as a twentieth of the picture.
    window = 2 * round(math.sqrt(rows * columns) / 20) + 1
    variances = np.asarray(cv2.blur(squares - means**2, (window, window)), np.float64)
    variances += 0.05 * variances.mean((0, 1)) + 2
    means, gains = (np.rint(each).astype(np.uint8) for each in (means, 256 / np.sqrt(variances)))
    return Inspector(network, brightness, means, gains, 0, 1, 1, 0, 1, FALSE_ALARMS)


def _weighed(head: Inspector, photos: Sequence[_Photo]) -> Inspector:
    """Each part counts by how little its highest value varies among good photos."""
    pictures = [each for photo in photos for each in (photo.own, photo.moved)]
    highest = [[part.max() for part in reference.anomaly_parts(head, each)] for each in pictures]
    # The floors matter where the photos are all but the same.
    spreads = np.maximum(np.std(highest, 0), (16, 8))
    network, place = np.rint(2**14 / spreads).astype(int).tolist()
    knee = max(0, round(np.median(highest, 0)[0] - spreads[0]))
    return replace(head, knee=knee, network_weight=network, place_weight=place)
