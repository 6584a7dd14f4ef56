"""Fitting the measures that need only good photos: the looks of each place, and the Gaussians."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.anomaly import Gaussians
from edge_nsvm.models.heads.network import FILTERS, INPUTS
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.anomaly import scoring
from edge_nsvm.training.tasks.anomaly.samples import Photo

QUARTERS, ROWS, COLUMNS = 2, 1, 4
"""The heights of a window's parts. Quarters notice spots and stains, and strips faint lines."""
_GAUSSIAN_PICTURES = 60
_LOOK_PICTURES = 300


@dataclass(frozen=True)
class Usual:
    means: Pixels
    gains: Pixels
    gaussians: Gaussians

    @classmethod
    def of(
        cls, photos: Sequence[Photo], looks: int, heights: Sequence[int] = (QUARTERS, ROWS, COLUMNS)
    ) -> "Usual":
        means, gains = _fit_looks([values for photo in photos for values in photo.values], looks)
        return cls(means, gains, _fit_gaussians([photo.values[0] for photo in photos], heights))

    def maps(self, values: Pixels) -> scoring.Integers:
        """[the looks, and then each Gaussian][row][column], of a `pooled` picture."""
        count = len(self.gaussians.terms)
        gaussians = [scoring.gaussian_measure(self.gaussians, n, values) for n in range(count)]
        return np.array([scoring.look_measure(self.means, self.gains, values), *gaussians])


def _fit_looks(pictures: Sequence[Pixels], count: int) -> tuple[Pixels, Pixels]:
    """The means of up to `count` clusters of `pooled` pictures, and the gains that they share."""
    rows, columns = _grid(pictures)
    some = _some(pictures, _LOOK_PICTURES)
    values = np.array([scoring.stretched(each, rows, columns) for each in some], np.float32)
    # Shared with the neighbours, as far as a twentieth of the picture.
    window = 2 * round(math.sqrt(rows * columns) / 20) + 1
    variances = np.asarray(cv2.blur(values.var(0), (window, window)))
    variances += 0.05 * variances.mean((0, 1)) + 2
    means = [values[members].mean(0) for members in _clusters(values, count)]
    return np.rint(means).astype(np.uint8), np.rint(256 / np.sqrt(variances)).astype(np.uint8)


def _fit_gaussians(pictures: Sequence[Pixels], heights: Sequence[int]) -> Gaussians:
    """Their knees and weights are left at 0."""
    rows, columns = _grid(pictures)
    some = _some([each for each in pictures if min(each.shape[:2]) >= 4], _GAUSSIAN_PICTURES)
    fitted = Gaussians(
        np.array([[height, 0, 0, 0, 0, 0] for height in heights], np.int32),
        np.zeros((len(heights), 4 * INPUTS // FILTERS, INPUTS, FILTERS, 4), np.int8),
        np.zeros((len(heights), 4 * INPUTS), np.int32),
        np.zeros((len(heights), rows, columns), np.uint8),
    )
    # A sliver of a picture holds no window.
    for index, height in enumerate(heights if some else []):
        parts = [scoring.window_parts(each, height).reshape(-1, 4 * INPUTS) for each in some]
        samples = np.concatenate([each[n % 3 :: 3] for n, each in enumerate(parts)])
        variances, axes = np.linalg.eigh(np.cov(samples.T))
        # An output is 64, and 4 for each standard deviation. No weight is over 2, as a channel
        # that never varies would leave few bits for the others in its block.
        whitening = axes * np.minimum(4 / np.sqrt(variances.clip(0) + 0.1), 1.98 / abs(axes).max(0))
        largest = abs(whitening).max(0).reshape(-1, FILTERS).max(1)
        shifts = np.log2(127 / largest).clip(0, 16).astype(int)
        scales = np.repeat(2**shifts, FILTERS)
        weights = np.rint(whitening * scales)
        fitted.terms[index, 3:] = shifts
        fitted.weights[index] = weights.reshape(INPUTS, 4, -1, FILTERS).transpose(2, 0, 3, 1)
        fitted.biases[index] = 64.5 * scales - samples.mean(0) @ weights
        maps = [scoring.gaussian_distances(fitted, index, each) for each in some]
        high = np.quantile([scoring.stretched(each, rows, columns) for each in maps], 0.95, 0)
        high = np.asarray(cv2.blur(high, (3, 3)), np.float64) + 1
        fitted.gains[index] = 255 * np.minimum(np.median(high) / high, 1)
    return fitted


def _grid(pictures: Sequence[Pixels]) -> list[int]:
    return [int(side) for side in np.median([each.shape[:2] for each in pictures], 0)]


def _some(pictures: Sequence[Pixels], most: int) -> list[Pixels]:
    count = min(most, len(pictures))
    return [pictures[n * len(pictures) // count] for n in range(count)]


def _clusters(values: NDArray[np.float32], count: int) -> list[NDArray[np.bool_]]:
    """k-means from the points that lie furthest apart, through the pictures' dot products."""
    if count == 1:
        return [np.ones(len(values), bool)]
    centred = (values - values.mean(0)).reshape(len(values), -1)
    products = (centred @ centred.T).astype(np.float64)
    apart = products.diagonal()[:, None] + products.diagonal() - 2 * products
    starts = [0]
    while len(starts) < count:
        starts.append(int(apart[starts].min(0).argmax()))
    nearest = apart[starts].argmin(0)
    for _ in range(4):
        members = nearest == np.unique(nearest)[:, None]
        shares = members / members.sum(1, keepdims=True)
        dots = shares @ products
        nearest = ((dots * shares).sum(1)[:, None] - 2 * dots).argmin(0)
    return list(nearest == np.unique(nearest)[:, None])
