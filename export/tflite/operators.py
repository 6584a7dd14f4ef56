"""The operators past arithmetic, each beside its meaning in NumPy."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_nsvm.export.tflite.flat import Op, Table, tflite
from edge_nsvm.export.tflite.graph import Operand, Value, apply, floats, integers, shape_of

_INT32, _VALID = tflite.TensorType.INT32, tflite.Padding.VALID


def sides(x: Value) -> Value:
    options = Table("ShapeOptions", OutType=_INT32)
    return apply(Op.SHAPE, lambda array: np.array(array.shape, np.int32), x, options=options)


def arange(count: Value) -> Value:
    def counted(start: int, stop: int, step: int) -> Any:
        return np.arange(start, stop, step, dtype=np.int32)

    return apply(Op.RANGE, counted, integers(0), count, integers(1))


def relu(x: Value) -> Value:
    """Far faster in TFLite than a maximum with a broadcast zero."""
    return apply(Op.RELU, lambda array: array.clip(0), x)


def sqrt(x: Value) -> Value:
    return apply(Op.SQRT, np.sqrt, x)


def whole_sqrt(x: Value) -> Value:
    """Rounded down. The half keeps a square clear of an approximate root's last bits."""
    return apply(Op.FLOOR, np.floor, sqrt(x + 0.5))


def exp(x: Value) -> Value:
    return apply(Op.EXP, np.exp, x)


def rounded(x: Value) -> Value:
    return apply(Op.ROUND, np.rint, x).cast(np.int32)


def total(x: Value, axis: int) -> Value:
    options = Table("ReducerOptions")
    return apply(
        Op.SUM, lambda array, _: array.sum(axis, array.dtype), x, integers([axis]), options=options
    )


def argmax(rows: Value) -> Value:
    """The first of equals, as in NumPy."""

    def best(array: NDArray[Any], axis: int) -> Any:
        return array.argmax(axis).astype(np.int32)

    return apply(
        Op.ARG_MAX, best, rows, integers(1), options=Table("ArgMaxOptions", OutputType=_INT32)
    )


def softmax(rows: Value) -> Value:
    def shares(array: NDArray[Any]) -> Any:
        odds = np.exp(array - array.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    return apply(Op.SOFTMAX, shares, rows, options=Table("SoftmaxOptions", Beta=1.0))


def matmul(left: Value, right: Value, transposed: bool = False) -> Value:
    """Batched. `transposed` swaps the last two axes of `right`."""

    def product(a: NDArray[Any], b: NDArray[Any]) -> Any:
        return a @ (b.swapaxes(-1, -2) if transposed else b)

    options = Table("BatchMatMulOptions", AdjY=transposed)
    return apply(Op.BATCH_MATMUL, product, left, right, options=options)


def dense(rows: Value, weights: Operand) -> Value:
    """`weights` is [output][input]."""
    matrix = floats(weights)
    zeros = floats(np.zeros(len(matrix.example)))
    options = Table("FullyConnectedOptions")
    return apply(Op.FULLY_CONNECTED, lambda x, w, _: x @ w.T, rows, matrix, zeros, options=options)


def weighted_sums(rows: Value, weights: Operand) -> Value:
    """One for each row, as a vector."""
    return dense(rows, floats(weights).reshape(1, -1)).reshape(-1)


def filtered(plane: Value, filters: NDArray[Any], row_step: int = 1) -> Value:
    """[1][y][x][filter], from a plane [1][y][x][1] and `filters` [filter][y][x], unpadded."""

    def convolve(x: NDArray[Any], w: NDArray[Any], _: object) -> Any:
        windows = sliding_window_view(x[..., 0], w.shape[1:3], (1, 2))[:, ::row_step]
        return np.tensordot(windows, w[..., 0], ((3, 4), (1, 2)))

    options = Table("Conv2DOptions", Padding=_VALID, StrideW=1, StrideH=row_step)
    weights, zeros = floats(filters[..., None]), floats(np.zeros(len(filters)))
    return apply(Op.CONV_2D, convolve, plane, weights, zeros, options=options)


def pooled(maps: Value, window: NDArray[Any], step: int) -> Value:
    """Each channel of [1][y][x][channel], summed under the same `window`, unpadded."""

    def convolve(x: NDArray[Any], w: NDArray[Any], _: object) -> Any:
        windows = sliding_window_view(x, window.shape, (1, 2))[:, ::step, ::step]
        return np.tensordot(windows, w[0, ..., 0])

    channels = maps.example.shape[3]
    options = Table(
        "DepthwiseConv2DOptions", Padding=_VALID, StrideW=step, StrideH=step, DepthMultiplier=1
    )
    weights, zeros = floats(window[None, ..., None].repeat(channels, 3)), floats(np.zeros(channels))
    return apply(Op.DEPTHWISE_CONV_2D, convolve, maps, weights, zeros, options=options)


def counts(bins: Value, count: Value, size: int) -> Value:
    """How often each of `size` bins occurs among the `count` given. Scattering adds repeats up."""

    def scatter(at: NDArray[Any], ones: NDArray[Any], _: object) -> Any:
        return np.bincount(at[:, 0], ones, size).astype(np.float32)

    ones = apply(Op.FILL, np.full, shape_of([count]), floats(1))
    return apply(Op.SCATTER_ND, scatter, bins.reshape(-1, 1), ones, integers([size]))
