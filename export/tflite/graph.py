"""A TFLite graph, recorded while NumPy works through an example.

The example gives each tensor its shape and type. An operator whose inputs are all constant is
left out, and its result kept instead: that is all that a graph of a fixed size needs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.export.tflite.flat import Op, Table, serialise, tflite

Operand: TypeAlias = "Value | NDArray[Any] | Sequence[float] | float"

_ARITHMETIC_OPTIONS = {
    Op.ADD: "AddOptions",
    Op.SUB: "SubOptions",
    Op.MUL: "MulOptions",
    Op.DIV: "DivOptions",
}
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

        return apply(
            Op.GATHER, take, self, integers(indices), options=Table("GatherOptions", Axis=axis)
        )

    def _with(self, op: int, function: np.ufunc, other: Operand) -> "Value":
        options = Table(_ARITHMETIC_OPTIONS[op]) if op in _ARITHMETIC_OPTIONS else None
        return apply(op, function, self, _value(other, self.example.dtype), options=options)


def integers(values: Operand) -> Value:
    return _value(values, np.int32)


def floats(values: Operand) -> Value:
    return _value(values, np.float32)


def _value(values: Operand, dtype: Any) -> Value:
    return values if isinstance(values, Value) else Value(np.asarray(values, dtype))


def apply(
    op: int, function: Callable[..., Any], *inputs: Value, options: Table | None = None
) -> Value:
    """`function` does in NumPy what `op` does in TFLite."""
    example = np.asarray(function(*(value.example for value in inputs)))
    graph = next((value.graph for value in inputs if value.graph), None)
    return graph.add(op, inputs, example, options) if graph else Value(example)


def concatenate(parts: Sequence[Value], axis: int = 0) -> Value:
    def join(*arrays: NDArray[Any]) -> Any:
        return np.concatenate(arrays, axis)

    options = Table("ConcatenationOptions", Axis=axis)
    return apply(Op.CONCATENATION, join, *parts, options=options) if parts[1:] else parts[0]


def shape_of(sides: Sequence[Value | int]) -> Value:
    one = integers([1])
    return concatenate([apply(Op.RESHAPE, np.reshape, integers(side), one) for side in sides])


class Graph:
    def __init__(self, name: str, example: NDArray[Any], signature: Sequence[int]) -> None:
        """With one input. `signature` is its shape, with −1 for a side that may change."""
        self._tensors: list[Table] = []
        self._operators: list[Table] = []
        self._codes: list[int] = []
        self._buffers: list[Table] = [Table("Buffer")]
        self._constants: dict[tuple[object, ...], int] = {}
        self.input = Value(example, self, self._tensor(example))
        self._tensors[0].update(Name=name, ShapeSignature=_vector(signature))

    def add(
        self, op: int, inputs: Sequence[Value], example: NDArray[Any], options: Table | None = None
    ) -> Value:
        sources = [v.index if v.graph else self._constant(v.example) for v in inputs]
        if op not in self._codes:
            self._codes.append(op)
        result = Value(example, self, self._tensor(example))
        operator = Table(
            "Operator",
            OpcodeIndex=self._codes.index(op),
            Inputs=_vector(sources),
            Outputs=_vector([result.index]),
        )
        if options is not None:
            kind = getattr(tflite.BuiltinOptions, options.kind)
            operator.update(BuiltinOptionsType=kind, BuiltinOptions=options)
        self._operators.append(operator)
        return result

    def serialise(self, outputs: Mapping[str, Value], description: str, metadata: bytes) -> bytes:
        for name, value in outputs.items():
            self._tensors[value.index]["Name"] = name
        results = [value.index for value in outputs.values()]
        codes = [
            Table(
                "OperatorCode",
                DeprecatedBuiltinCode=op,
                BuiltinCode=op,
                Version=_FLOAT16_DEQUANTIZE_VERSION if op == Op.DEQUANTIZE else 1,
            )
            for op in self._codes
        ]
        subgraph = Table(
            "SubGraph",
            Tensors=self._tensors,
            Inputs=_vector([0]),
            Outputs=_vector(results),
            Operators=self._operators,
            Name="main",
        )
        inputs, ends = (
            [Table("TensorMap", Name=self._tensors[i]["Name"], TensorIndex=i) for i in indices]
            for indices in ([0], results)
        )
        signature = Table(
            "SignatureDef", Inputs=inputs, Outputs=ends, SignatureKey="serving_default"
        )
        model = Table(
            "Model",
            Version=3,
            OperatorCodes=codes,
            Subgraphs=[subgraph],
            Description=description,
            Metadata=[Table("Metadata", Name="TFLITE_METADATA", Buffer=self._buffer(metadata))],
            Buffers=self._buffers,
            SignatureDefs=[signature],
        )
        return serialise(model)

    def _constant(self, array: NDArray[Any]) -> int:
        """Stored once, and as float16 wherever that loses nothing."""
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            if _fits_float16(array):
                index = self.add(Op.DEQUANTIZE, [Value(array.astype(np.float16))], array).index
            else:
                index = self._tensor(array)
                self._tensors[index]["Buffer"] = self._buffer(key[2])
            self._constants[key] = index
        return self._constants[key]

    def _tensor(self, example: NDArray[Any]) -> int:
        kind, name = (
            getattr(tflite.TensorType, example.dtype.name.upper()),
            f"t{len(self._tensors)}",
        )
        self._tensors.append(Table("Tensor", Shape=_vector(example.shape), Type=kind, Name=name))
        return len(self._tensors) - 1

    def _buffer(self, content: bytes) -> int:
        self._buffers.append(Table("Buffer", Data=np.frombuffer(content, np.uint8)))
        return len(self._buffers) - 1


def _fits_float16(array: NDArray[Any]) -> bool:
    if array.dtype != np.float32 or array.size < _LEAST_HALVED:
        return False
    with np.errstate(over="ignore"):
        return np.array_equal(array.astype(np.float16), array)


def _vector(values: Sequence[int]) -> NDArray[np.int32]:
    return np.array(values, np.int32)
