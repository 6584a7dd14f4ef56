"""The network in plain NumPy. The engine must give exactly these integers."""

from math import isqrt
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.features import reference
from edge_nsvm.models.heads.network import FILTERS, Network
from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes

Integers: TypeAlias = NDArray[np.int64]


def inputs(image: Image, rows: int, columns: int, floor: int, brightness: int = 0) -> Integers:
    """[row][column][input], for a level of that many cells."""
    pixels = image.y if isinstance(image, YuvPlanes) else image
    planes = [pixels[..., i] if pixels.ndim == 3 else pixels for i in range(3)]
    blue, green, red = (reference.resize(plane, 4 * rows + 6, 4 * columns + 6) for plane in planes)
    base = (np.stack([blue, green, red], -1) @ np.array(reference.LUMA_WEIGHTS) + 64) >> 7
    luma = reference.resize(base, rows, columns)
    if isinstance(image, YuvPlanes):
        blue = (reference.resize(image.u, rows, columns) - 128) * 227 >> 7
        red = (reference.resize(image.v, rows, columns) - 128) * 179 >> 7
    else:
        blue, red = (reference.resize(plane, rows, columns) - luma for plane in (blue, red))
    gain = 256
    if brightness:
        gain = min(max(256 * brightness // (16 * int(luma.sum()) // luma.size + 1), 128), 512)
    cells = reference.cells(base, floor) * isqrt(256 * gain) + 128 >> 8
    colour = [luma * gain >> 9, 64 + (blue * gain >> 9), 64 + (red * gain >> 9), 0 * luma]
    return np.asarray(np.dstack([cells, *colour]).clip(0, 127))


def outputs(network: Network, cells: Pixels) -> Pixels:
    """[row][column][output], in whole blocks of `FILTERS` outputs."""
    weights = network.weights.swapaxes(1, 2).reshape(-1, FILTERS).astype(np.float32)
    layers = iter(zip(network.biases, network.shifts, strict=True))

    def layer(windows: Pixels) -> Pixels:
        nonlocal weights
        own, weights = np.split(weights, [windows.shape[2]])
        biases, shift = next(layers)
        # Exact, as the sums stay under 2 ** 24.
        sums = (windows.astype(np.float32) @ own).astype(np.int32) + biases
        return np.asarray((sums >> shift).clip(0, 127), np.uint8)

    values = layer(np.dstack(_corners(cells)))
    rows, columns = values.shape[:2]
    for apart in network.dilations.tolist():
        padded = np.pad(values, ((apart, apart), (apart, apart), (0, 0)))
        taps = [padded[y * apart :, x * apart :][:rows, :columns] for y, x in np.ndindex(3, 3)]
        values = layer(np.dstack(taps))
    return np.dstack([layer(values) for _ in range(len(weights) // FILTERS)])


def _corners(cells: Pixels) -> list[Pixels]:
    rows, columns = cells.shape[0] // 2, cells.shape[1] // 2
    return [cells[y::2, x::2][:rows, :columns] for y, x in np.ndindex(2, 2)]
