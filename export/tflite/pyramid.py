"""The view, the levels' sizes and the resizing, as operators that work at any input size."""

from dataclasses import dataclass

import numpy as np

from edge_nsvm.export.tflite.graph import Value
from edge_nsvm.export.tflite.operators import arange, matmul, rounded, whole_sqrt
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import MAX_ASPECT
from edge_nsvm.pictures.frames import View


@dataclass(frozen=True)
class Grid:
    """Values whose first axes are rows and columns, or a vector of them row after row."""

    values: Value
    rows: Value
    columns: Value

    @property
    def size(self) -> Value:
        return self.rows * self.columns

    def holding(self, values: Value) -> "Grid":
        return Grid(values, self.rows, self.columns)


def in_view(picture: Grid, view: View) -> Grid:
    """As `View.apply`."""
    if view.rotation % 180:
        picture = Grid(picture.values.transpose(1, 0, 2), picture.columns, picture.rows)
    left, top, width, height = view.crop
    upside_down, mirrored = view.rotation >= 180, (view.rotation in (90, 180)) != view.flip
    pixels, rows = _span(picture.values, 0, picture.rows, (top, top + height), upside_down)
    pixels, columns = _span(pixels, 1, picture.columns, (left, left + width), mirrored)
    return Grid(pixels, rows, columns)


def _span(
    pixels: Value, axis: int, size: Value, shares: tuple[float, float], backwards: bool
) -> tuple[Value, Value]:
    if shares == (0, 1) and not backwards:
        return pixels, size
    start, stop = (rounded(size.cast(np.float32) * share) for share in shares)
    first = start.at_most(size - 1)
    count = (stop.at_most(size) - first).at_least(1)
    places = arange(count) + first
    return pixels.take(size - 1 - places if backwards else places, axis), count


def level_cells(settings: FastSettings, picture: Grid) -> list[tuple[Value, Value]]:
    """As `FastSettings.level_cells`."""
    height = picture.rows.at_most(picture.columns * MAX_ASPECT)
    width = picture.columns.at_most(picture.rows * MAX_ASPECT)

    def working(side: Value, other: Value) -> Value:
        # area × side // other, in two parts, since the product would overflow 32 bits.
        high, low = (side * part for part in divmod(settings.area, 1024))
        whole = high // other
        square = whole * 1024 + ((high - whole * other) * 1024 + low) // other
        return whole_sqrt(square.cast(np.float32)).cast(np.int32)

    rows, columns = working(height, width), working(width, height)
    return [
        ((rows * scale // 4000 - 1).at_least(4), (columns * scale // 4000 - 1).at_least(4))
        for scale in settings.scales
    ]


def resized(picture: Grid, rows: Value, columns: Value) -> Grid:
    """As `reference.resize`, on each channel of [y][x][channel]."""
    down = _resize_rows(picture.values, picture.rows, rows).transpose(1, 0, 2)
    return Grid(_resize_rows(down, picture.columns, columns).transpose(1, 0, 2), rows, columns)


def _resize_rows(pixels: Value, source: Value, target: Value) -> Value:
    """`reference.box_weights`, but only the taps from each box's first pixel on."""
    centre, reach = (arange(target).reshape(-1, 1) * 2 + 1) * source, source.at_least(target)
    pixel = target * 2
    low, high = (centre - reach).at_least(0), (centre + reach).at_most(source * pixel)
    taps, length = source // target + 2, high - low
    places = low // pixel + arange(taps).reshape(1, -1)

    def share(edges: Value) -> Value:
        return ((edges * pixel - low).at_least(0).at_most(length) * 128 + length // 2) // length

    weights = (share(places + 1) - share(places)).cast(np.float32).reshape(target, 1, taps)
    lines = pixels.take(places.at_most(source - 1)).reshape(target, taps, -1)
    if lines.example.dtype != np.float32:
        lines = lines.cast(np.float32)
    return (matmul(weights, lines) + 64 >> 7).reshape(target, -1, pixels.example.shape[2])
