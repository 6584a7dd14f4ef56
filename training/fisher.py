"""Fisher vectors of dense SIFT: the baseline of Sharma, Jurie and Pérez.

With posteriors q and z = (x − μ) / σ, a Gaussian of weight w gives Σ q·z / √w for its mean and
Σ q·(z² − 1) / √(2w) for its deviation (Perronnin, Sánchez and Mensink, 2010). Both follow from the
sums of q·(1, x, x²), and the log-densities are one matrix product with the same (1, x, x²).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from math import lcm
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from edge_nsvm.training.paper import GRIDS

Floats: TypeAlias = NDArray[np.float32]
Described: TypeAlias = Sequence[NDArray[Any]]
"""One image: each level's descriptors as [row][column][value], as `DenseSift.describe` gives."""

_ROWS_AT_ONCE = 1024
"""Their log-densities stay in the cache."""
_VARIANCE_FLOOR = 1e-3
"""Of the mean variance. Blank patches are all alike, and would draw a Gaussian to a point."""


@dataclass(repr=False, eq=False)
class FisherVectors(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """PCA, a diagonal Gaussian mixture, and a vector for each region of `grids`.

    Each region's vector is power and ℓ2 normalised, and so the whole has unit length. A posterior
    under `least_posterior` times the descriptor's largest is dropped.
    """

    n_components: int = 80
    n_gaussians: int = 256
    grids: tuple[tuple[int, int], ...] = GRIDS
    least_posterior: float = 1e-3
    max_iter: int = 20
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Iterable[Described], y: object = None) -> Self:
        """Learns from every descriptor given. A sample may be passed as one image of one level."""
        random = check_random_state(self.random_state)
        descriptors = _rows([level for image in X for level in image]).astype(np.float32)
        pca = PCA(self.n_components, svd_solver="covariance_eigh").fit(descriptors)
        self.centre_, self.axes_ = pca.mean_, pca.components_
        powers = list(self._powers(descriptors))
        drawn = descriptors[random.permutation(len(descriptors))[: 100 * self.n_gaussians]]
        sample = pca.transform(drawn)
        start = KMeans(self.n_gaussians, init="random", n_init=1, max_iter=10, random_state=random)
        self.means_ = start.fit(sample).cluster_centers_
        self.variances_ = np.full_like(self.means_, start.inertia_ / sample.size)
        self.weights_ = np.full(self.n_gaussians, 1 / self.n_gaussians)
        floor = _VARIANCE_FLOOR * sample.var(0).mean() + 1e-6
        self.variances_ += floor
        for _ in range(self.max_iter):
            counts, sums, squares = self._split(self._moments(powers, self._log_density_terms()))
            counts += 1e-6
            self.weights_, self.means_ = counts[:, 0] / counts.sum(), sums / counts
            self.variances_ = np.maximum(squares / counts - self.means_**2, floor)
        return self

    def transform(self, X: Iterable[Described]) -> Floats:
        check_is_fitted(self)
        terms = self._log_density_terms()
        return np.stack([self._encode(image, terms) for image in X])

    def _encode(self, image: Described, terms: Floats) -> Floats:
        """The grids' lines cut the image into tiles, so that each descriptor is visited once."""
        units = [lcm(*sides) for sides in zip(*self.grids, strict=True)]
        cuts = [
            sorted({unit * i // grid[axis] for grid in self.grids for i in range(grid[axis] + 1)})
            for axis, unit in enumerate(units)
        ]
        moments = [np.zeros((*grid, self.n_gaussians, len(terms))) for grid in self.grids]
        for rows, columns in product(*map(pairwise, cuts)):
            tile = [
                level[_span(rows, units[0], len(level)), _span(columns, units[1], level.shape[1])]
                for level in image
            ]
            found = self._moments(self._powers(_rows(tile)), terms)
            for regions in moments:
                down, across = regions.shape[:2]
                regions[rows[0] * down // units[0], columns[0] * across // units[1]] += found
        vectors = [self._gradient(region) for grid in moments for row in grid for region in row]
        return _unit(np.concatenate(vectors))

    def _gradient(self, moments: NDArray[np.float64]) -> Floats:
        counts, sums, squares = self._split(moments)
        means, variances, weights = self.means_, self.variances_, self.weights_[:, None]
        by_mean = (sums - counts * means) / np.sqrt(variances * weights)
        spread = (squares - 2 * means * sums + counts * means**2) / variances
        both = np.stack([by_mean, (spread - counts) / np.sqrt(2 * weights)]).ravel()
        return _unit(np.copysign(np.sqrt(abs(both)), both))

    def _powers(self, descriptors: NDArray[Any]) -> Iterator[Floats]:
        """(1, x, x²) in the PCA's space, some rows at a time."""
        axes, centre = np.ascontiguousarray(self.axes_.T), self.axes_ @ self.centre_
        for start in range(0, len(descriptors), _ROWS_AT_ONCE):
            points = descriptors[start : start + _ROWS_AT_ONCE].astype(np.float32) @ axes
            points -= centre
            yield np.hstack([np.ones((len(points), 1), np.float32), points, points * points])

    def _split(self, moments: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        return np.split(moments, [1, 1 + self.n_components], axis=1)

    def _log_density_terms(self) -> Floats:
        means, variances = self.means_, self.variances_
        constant = np.log(self.weights_) - (np.log(variances) + means**2 / variances).sum(1) / 2
        return np.vstack([constant, (means / variances).T, -0.5 / variances.T], dtype=np.float32)

    def _moments(self, powers: Iterable[Floats], terms: Floats) -> NDArray[np.float64]:
        """Σ q·(1, x, x²) for each Gaussian. Only the few posteriors kept need an exponential."""
        total, cut = np.zeros(terms.shape[::-1]), np.log(self.least_posterior, dtype=np.float32)
        for part in powers:
            logs = part @ terms
            best = logs[np.arange(len(part)), logs.argmax(1)]
            kept = np.flatnonzero(logs >= (best + cut)[:, None])
            rows, gaussians = np.divmod(kept, self.n_gaussians)
            starts = np.searchsorted(rows, np.arange(len(part) + 1))
            posteriors = np.exp(logs.ravel()[kept] - best[rows])
            posteriors /= np.add.reduceat(posteriors, starts[:-1])[rows]
            total += sparse.csc_array((posteriors, gaussians, starts), logs.shape[::-1]) @ part
        return total


def _span(ends: tuple[int, int], unit: int, size: int) -> slice:
    """The positions whose centres lie between two `unit`ths, as in the histograms' regions."""
    return slice(*((2 * size * end + unit - 1) // (2 * unit) for end in ends))


def _rows(grids: Described) -> NDArray[Any]:
    rows = np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in grids])
    if rows.dtype.kind == "f" and not np.isfinite(rows).all():
        raise ValueError("descriptors must be finite")
    return rows


def _unit(vector: NDArray[np.floating]) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)
