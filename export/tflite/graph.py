"""A TFLite graph, recorded while NumPy works through an example.

The example gives each tensor its shape and type. An operator whose inputs are all constant is
left out, and its result kept instead: that is all that a graph of a fixed size needs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone import schema
from edge_nsvm.backbone.schema import (
    CodeSlot,
    ModelSlot,
    Op,
    OperatorSlot,
    SubgraphSlot,
    TensorSlot,
)
from edge_nsvm.export.tflite.flat import Table, serialise

Operand: TypeAlias = "Value | NDArray[Any] | Sequence[float] | float"

_FLOAT16_DEQUANTIZE_VERSION = 3
_LEAST_HALVED = 16
"""A smaller constant is not worth an operator to widen it."""


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor, or a constant if it has no graph. A plain number beside it takes its type."""

    example: NDArray[Any]
    graph: "Graph | None" = None
    index: int = -1

    def __add__(self, other: Operand) -> "Value":
        return self._with(Op.ADD, np.add, other)

    def __sub__(self, other: Operand) -> "Value":
        return self._with(Op.SUB, np.subtract, other)

    def __mul__(self, other: Operand) -> "Value":
        return self._with(Op.MUL, np.multiply, other)

    def __truediv__(self, other: Operand) -> "Value":
        return self._with(Op.DIV, np.divide, other)

    def __floordiv__(self, other: Operand) -> "Value":
        return self._with(Op.FLOOR_DIV, np.floor_divide, other)

    def __rshift__(self, bits: int) -> "Value":
        """Of floats that hold integers, for which this is exact."""
        return apply(Op.FLOOR, np.floor, self * 2.0**-bits) if bits else self

    def __abs__(self) -> "Value":
        return apply(Op.ABS, np.abs, self)

    def at_least(self, other: Operand) -> "Value":
        return self._with(Op.MAXIMUM, np.maximum, other)

    def at_most(self, other: Operand) -> "Value":
        return self._with(Op.MINIMUM, np.minimum, other)

    def cast(self, dtype: type[np.generic]) -> "Value":
        return apply(Op.CAST, lambda x: x.astype(dtype), self)

    def reshape(self, *sides: "Value | int") -> "Value":
        return apply(Op.RESHAPE, np.reshape, self, shape_of(sides))

    def transpose(self, *axes: int) -> "Value":
        return apply(Op.TRANSPOSE, np.transpose, self, integers(axes))

    def take(self, indices: "Value | int", axis: int = 0) -> "Value":
        def take(x: NDArray[Any], at: NDArray[Any]) -> Any:
            return np.take(x, at, axis)

        return apply(Op.GATHER, take, self, integers(indices), options={0: np.int32(axis)})

    def _with(self, op: Op, function: np.ufunc, other: Operand) -> "Value":
        return apply(op, function, self, _value(other, self.example.dtype))


def integers(values: Operand) -> Value:
    return _value(values, np.int32)


def floats(values: Operand) -> Value:
    return _value(values, np.float32)


def _value(values: Operand, dtype: Any) -> Value:
    return values if isinstance(values, Value) else Value(np.asarray(values, dtype))


def apply(
    op: Op, function: Callable[..., Any], *inputs: Value, options: Table | None = None
) -> Value:
    """`function` does in NumPy what `op` does in TFLite."""
    example = np.asarray(function(*(value.example for value in inputs)))
    graph = next((value.graph for value in inputs if value.graph), None)
    return graph.add(op, inputs, example, options or {}) if graph else Value(example)


def concatenate(parts: Sequence[Value], axis: int = 0) -> Value:
    def join(*arrays: NDArray[Any]) -> Any:
        return np.concatenate(arrays, axis)

    options = {0: np.int32(axis)}
    return apply(Op.CONCATENATION, join, *parts, options=options) if parts[1:] else parts[0]


def shape_of(sides: Sequence[Value | int]) -> Value:
    one = integers([1])
    return concatenate([apply(Op.RESHAPE, np.reshape, integers(side), one) for side in sides])


class Graph:
    def __init__(self, name: str, example: NDArray[Any], signature: Sequence[int]) -> None:
        """With one input. `signature` is its shape, with −1 for a side that may change."""
        self._tensors: list[dict[Any, Any]] = []
        self._operators: list[Table] = []
        self._codes: list[Op] = []
        self._buffers: list[Table] = [{}]
        self._constants: dict[tuple[object, ...], int] = {}
        self.input = Value(example, self, self._tensor(example))
        self._tensors[0] |= {TensorSlot.NAME: name, TensorSlot.SHAPE_SIGNATURE: _vector(signature)}

    def add(self, op: Op, inputs: Sequence[Value], example: NDArray[Any], options: Table) -> Value:
        sources = [v.index if v.graph else self._constant(v.example) for v in inputs]
        if op not in self._codes:
            self._codes.append(op)
        result = Value(example, self, self._tensor(example))
        operator: dict[Any, Any] = {
            OperatorSlot.CODE_INDEX: np.uint32(self._codes.index(op)),
            OperatorSlot.INPUTS: _vector(sources),
            OperatorSlot.OUTPUTS: _vector([result.index]),
        }
        if op in schema.OPTION_KINDS:
            operator[OperatorSlot.OPTIONS_KIND] = np.uint8(schema.OPTION_KINDS[op])
            operator[OperatorSlot.OPTIONS] = options
        self._operators.append(operator)
        return result

    def serialise(self, outputs: Mapping[str, Value], description: str, metadata: bytes) -> bytes:
        for name, value in outputs.items():
            self._tensors[value.index][TensorSlot.NAME] = name
        results = [value.index for value in outputs.values()]
        codes = [
            {
                CodeSlot.SHORT_CODE: np.int8(op),
                CodeSlot.VERSION: np.int32(
                    _FLOAT16_DEQUANTIZE_VERSION if op == Op.DEQUANTIZE else 1
                ),
                CodeSlot.CODE: np.int32(op),
            }
            for op in self._codes
        ]
        subgraph = {
            SubgraphSlot.TENSORS: self._tensors,
            SubgraphSlot.INPUTS: _vector([0]),
            SubgraphSlot.OUTPUTS: _vector(results),
            SubgraphSlot.OPERATORS: self._operators,
            SubgraphSlot.NAME: "main",
        }

        def named(indices: list[int]) -> list[Table]:
            return [{0: self._tensors[i][TensorSlot.NAME], 1: np.uint32(i)} for i in indices]

        model = {
            ModelSlot.VERSION: np.uint32(schema.VERSION),
            ModelSlot.OPERATOR_CODES: codes,
            ModelSlot.SUBGRAPHS: [subgraph],
            ModelSlot.DESCRIPTION: description,
            ModelSlot.METADATA: [{0: schema.METADATA_NAME, 1: self._buffer(metadata)}],
            ModelSlot.BUFFERS: self._buffers,
            ModelSlot.SIGNATURES: [{0: named([0]), 1: named(results), 2: "serving_default"}],
        }
        return serialise(model, schema.IDENTIFIER)

    def _constant(self, array: NDArray[Any]) -> int:
        """Stored once, and as float16 wherever that loses nothing."""
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            if _fits_float16(array):
                index = self.add(Op.DEQUANTIZE, [Value(array.astype(np.float16))], array, {}).index
            else:
                index = self._tensor(array)
                self._tensors[index][TensorSlot.BUFFER] = self._buffer(key[2])
            self._constants[key] = index
        return self._constants[key]

    def _tensor(self, example: NDArray[Any]) -> int:
        self._tensors.append(
            {
                TensorSlot.SHAPE: _vector(example.shape),
                TensorSlot.TYPE: np.int8(schema.TENSOR_TYPES[example.dtype.name]),
                TensorSlot.NAME: f"t{len(self._tensors)}",
            }
        )
        return len(self._tensors) - 1

    def _buffer(self, content: bytes) -> np.uint32:
        self._buffers.append({0: np.frombuffer(content, np.uint8)})
        return np.uint32(len(self._buffers) - 1)


def _fits_float16(array: NDArray[Any]) -> bool:
    if array.dtype != np.float32 or array.size < _LEAST_HALVED:
        return False
    with np.errstate(over="ignore"):
        return np.array_equal(array.astype(np.float16), array)


def _vector(values: Sequence[int]) -> NDArray[np.int32]:
    return np.array(values, np.int32)
