"""Marked photos as the network learns from them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.tasks.network.layers import Floats

SPREAD = 0.2
"""An object's target is a Gaussian with this share of its box as the standard deviation."""
_LEAST_SPREAD_PIXELS = 4.8


class MarkedCells:
    def __init__(self, cells: Pixels, marks: Sequence[Mark], classes: Sequence[str]) -> None:
        self.cells, self.marks, self._classes = cells, marks, len(classes)
        self.size = 4 * np.array(cells.shape[1::-1]) + 6
        """The level's width and height in pixels."""
        self._labels = np.array([classes.index(mark.label) for mark in marks], np.intp)
        centres = np.array([mark.centre for mark in marks]).reshape(-1, 2) * self.size
        sizes = np.array([mark.size for mark in marks]).reshape(-1, 2) * self.size
        # In cells, counted to the first of a patch. No patch is centred nearer an edge than that.
        last = np.array(cells.shape[1::-1]) - 2
        self._centres = ((centres - 7) / 4).clip(0, last).astype(np.float32)
        self._spreads = np.maximum(SPREAD * sizes, _LEAST_SPREAD_PIXELS).astype(np.float32) / 4

    def targets(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        targets = np.zeros((self._classes, len(rows), len(columns)), np.float32)
        if self.marks:
            across, down = (
                (places.astype(np.float32) - self._centres[:, [axis]]) / self._spreads[:, [axis]]
                for axis, places in enumerate((columns, rows))
            )
            across, down = (np.exp(-0.5 * np.minimum(each**2, 30)) for each in (across, down))
            for i in np.flatnonzero(across.max(1) * down.max(1) > 0.01).tolist():
                own = targets[self._labels[i]]
                np.maximum(own, down[i, :, None] * across[i], out=own)
        return targets.transpose(1, 2, 0)

    def spots(self) -> list[tuple[int, int, int]]:
        places = zip(self._labels.tolist(), self._centres.astype(int).tolist(), strict=True)
        return [(label, row, column) for label, (column, row) in places]
