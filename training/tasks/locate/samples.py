"""Marked photos as the network learns from them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.data.annotations.marks import Mark
from edge_nsvm.training.tasks.network.layers import Floats

SPREAD = 0.2
"""An object's target is a Gaussian with this share of its class's usual box as the standard
deviation. With its own box, a near object would have the mass of two, and be counted twice."""
_LEAST_SPREAD_PIXELS = 4.8


class MarkedCells:
    def __init__(
        self,
        cells: Pixels,
        marks: Sequence[Mark],
        classes: Sequence[str],
        boxes: NDArray[np.float64],
    ) -> None:
        """`boxes` is each class's usual width and height in pixels."""
        self.cells, self.marks = cells, marks
        self._labels = np.array([classes.index(mark.label) for mark in marks], np.intp)
        self.counts = np.bincount(self._labels, minlength=len(classes))
        size = np.array(cells.shape[1::-1])
        centres = np.array([mark.centre for mark in marks]).reshape(-1, 2) * (4 * size + 6)
        # In cells, counted to the first of a patch. No patch is centred nearer an edge than that.
        self._centres = ((centres - 7) / 4).clip(0, size - 2).astype(np.float32)
        spreads = np.maximum(SPREAD * boxes, _LEAST_SPREAD_PIXELS).astype(np.float32) / 4
        self._spreads = spreads[self._labels]

    def targets(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        targets = np.zeros((len(self.counts), len(rows), len(columns)), np.float32)
        ends = np.array([(columns[0], rows[0]), (columns[-1], rows[-1])])
        near = (abs(self._centres.clip(*ends) - self._centres) < 3 * self._spreads).all(1)
        centres, spreads, labels = self._centres[near], self._spreads[near], self._labels[near]
        across, down = (
            (places.astype(np.float32) - centres[:, axis, None]) / spreads[:, axis, None]
            for axis, places in enumerate((columns, rows))
        )
        across, down = (np.exp(-0.5 * np.minimum(each**2, 30)) for each in (across, down))
        bells = down[:, :, None] * across[:, None]
        for label in set(labels.tolist()):
            targets[label] = bells[labels == label].max(0)
        return targets.transpose(1, 2, 0)

    def spots(self) -> list[tuple[int, int, int]]:
        places = zip(self._labels.tolist(), self._centres.astype(int).tolist(), strict=True)
        return [(label, row, column) for label, (column, row) in places]
