"""Telling when classes are confused because what parts them is small in the picture."""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.view import is_frame
from edge_nsvm.pictures.frames import View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.tasks.network.model import FLOOR, CellReader

_CONFUSED = 0.2
_SAMPLE = 12
_ALIKE = 0.2
"""The most by which the photos' mean edge strengths differ, as a share, if they show one thing."""
_ALIKE_COLOUR = 2.0


def on_small_differences(dataset: Dataset, confusion: ArrayLike, view: View) -> list[str]:
    """Advice, if the most confused two classes look the same as wholes."""
    classes, paths, labels = dataset.classes, dataset.paths, dataset.labels
    counts = np.asarray(confusion)
    shares = np.where(counts > 2, counts, 0) / np.maximum(counts.sum(1), 1)[:, None]
    np.fill_diagonal(shares, 0)
    pair = divmod(int(shares.argmax()), len(classes))
    if shares.max() < _CONFUSED:
        return []
    reader, means = CellReader(128, brightness=16 * 110), []
    for label in pair:
        members = np.flatnonzero(np.asarray(labels) == label)
        for index in members[:: len(members) // _SAMPLE + 1]:
            with suppress(EdgeNsvmError):
                pixels = view.apply(read_image(paths[index], levels=view.levels))
                if not is_frame(pixels):  # A crop, such as a digit, has no room for a small part.
                    continue
                cells = reader.read(pixels).astype(np.float32)
                cells[..., :8] = np.maximum(cells[..., :8] ** 2 - FLOOR, 1)
                means.append(cells.mean((0, 1)))
    if len(means) < 4:
        return []
    edges, colours = np.array(means)[:, :8], np.array(means)[:, 9:11]
    if (edges.std(0) / edges.mean(0)).mean() > _ALIKE or colours.std(0).max() > _ALIKE_COLOUR:
        return []
    return [
        f"'{classes[pair[0]]}' is taken for '{classes[pair[1]]}', and their photos look alike as "
        "wholes. If what tells them apart is small in the picture, mark it and train with "
        "--task locate, or learn from good photos alone with --task anomaly."
    ]
