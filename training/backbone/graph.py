"""Reading a TFLite file, and ending its graph at the last features.

The edits shorten vectors where they lie, so whatever this code does not know of is kept.
"""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra

_TRANSPARENT = {"RESHAPE", "SQUEEZE", "QUANTIZE", "DEQUANTIZE", "CAST"}
_SQUASHING = {"SOFTMAX", "LOG_SOFTMAX", "LOGISTIC"}
_OPERATORS_SLOT, _SIGNATURES_SLOT = 3, 7
_NORMALIZATION_UNIT = 1


@dataclass(frozen=True)
class FeatureGraph:
    content: bytes
    normalisation: tuple[NDArray[np.float32], NDArray[np.float32]] | None
    """The mean and deviation of a float input, where the file's metadata states them."""


def feature_graph(content: bytes) -> FeatureGraph:
    """A classifier loses its last layer. An embedding extractor keeps all of its own."""
    with needs_extra("tflite"):
        import tflite

    if not tflite.Model.ModelBufferHasIdentifier(content, 0):
        raise EdgeNsvmError("not a TFLite model. If it is an archive, give the .tflite file in it")
    edited = bytearray(content)
    try:
        model = tflite.Model.GetRootAs(edited)
        _end_at_features(model)
        return FeatureGraph(bytes(edited), _normalisation(model))
    except EdgeNsvmError:
        raise
    except (struct.error, AttributeError, IndexError, TypeError, ValueError) as error:
        raise EdgeNsvmError("the TFLite model is truncated or damaged") from error


def _end_at_features(model: Any) -> None:
    from tflite import BUILTIN_OPCODE2NAME

    graph = model.Subgraphs(0)
    kinds = [model.OperatorCodes(i) for i in range(model.OperatorCodesLength())]
    codes = [BUILTIN_OPCODE2NAME.get(kind.BuiltinCode(), "") for kind in kinds]
    if "CUSTOM" in codes:
        name = kinds[codes.index("CUSTOM")].CustomCode().decode(errors="replace")
        remedy = "the file not compiled for the Edge TPU" if "edgetpu" in name else "a classifier"
        raise EdgeNsvmError(f"it needs the custom operator '{name}'. Use {remedy}")
    outputs = graph.OutputsAsNumpy()
    if len(outputs) != 1:
        raise EdgeNsvmError(
            f"it has {len(outputs)} outputs. Use a classifier or an embedding extractor, with one"
        )

    operators = [graph.Operators(i) for i in range(graph.OperatorsLength())]
    computed = set(graph.InputsAsNumpy().tolist())
    makers: dict[int, tuple[int, str, list[int]]] = {}
    for place, operator in enumerate(operators):
        sources = [i for i in map(operator.Inputs, range(operator.InputsLength())) if i in computed]
        if sources:
            code = codes[operator.OpcodeIndex()]
            for made in set(operator.OutputsAsNumpy().tolist()) - computed:
                computed.add(made)
                makers[made] = place, code, sources

    def before(tensor: int, skipped: set[str]) -> int:
        while tensor in makers and makers[tensor][1] in skipped:
            _, code, sources = makers[tensor]
            if code == "ADD" and len(sources) > 1:  # A residual, not a bias
                break
            tensor = sources[0]
        return tensor

    features = before(int(outputs[0]), _TRANSPARENT | _SQUASHING)
    if (logits := before(features, _TRANSPARENT | {"ADD"})) in makers:
        place, code, sources = makers[logits]
        # A network of one layer has only its pixels before that.
        if _gives_logits(operators[place], code) and before(sources[0], _TRANSPARENT) in makers:
            features = sources[0]
    if features in makers:
        place, code, sources = makers[features]
        # The embedder takes the last axis for the features, and PyTorch's maps end channels first.
        if code == "TRANSPOSE" and _axes(model, graph, operators[place]) == [0, 3, 1, 2]:
            features = sources[0]
    if features not in makers:
        raise EdgeNsvmError("it computes no features from its input")
    outputs[0] = features
    _shorten(graph, _OPERATORS_SLOT, makers[features][0] + 1)
    _shorten(model, _SIGNATURES_SLOT, 0)


def _shorten(table: Any, slot: int, count: int) -> None:
    """A vector's length lies before it. The bindings have no setters."""
    if field := table._tab.Offset(4 + 2 * slot):
        struct.pack_into("<I", table._tab.Bytes, table._tab.Vector(field) - 4, count)


def _axes(model: Any, graph: Any, transpose: Any) -> list[int]:
    stored = model.Buffers(graph.Tensors(transpose.Inputs(1)).Buffer())
    return list(stored.DataAsNumpy().view("<i4")) if stored.DataLength() else []


def _gives_logits(operator: Any, code: str) -> bool:
    """Whether it is a linear layer without a fused activation."""
    from tflite import Conv2DOptions, FullyConnectedOptions

    kind = {"FULLY_CONNECTED": FullyConnectedOptions, "CONV_2D": Conv2DOptions}.get(code)
    if kind and (stored := operator.BuiltinOptions()):
        (options := kind()).Init(stored.Bytes, stored.Pos)
        return not options.FusedActivationFunction()
    return bool(kind) or code == "BATCH_MATMUL"


def _normalisation(model: Any) -> tuple[NDArray[np.float32], NDArray[np.float32]] | None:
    """No package has bindings for metadata_schema.fbs, so its fields go by their offsets."""
    from flatbuffers.number_types import Float32Flags, Uint8Flags
    from flatbuffers.table import Table

    def within(tables: list[Any], field: int) -> list[Any]:
        return [
            Table(table.Bytes, table.Indirect(table.Vector(at) + 4 * i))
            for table in tables
            if (at := table.Offset(field))
            for i in range(table.VectorLen(at))
        ]

    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() != b"TFLITE_METADATA":
            continue
        stored = model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
        graphs = within([Table(stored, Table(stored, 0).Indirect(0))], 10)
        for unit in within(within(graphs[:1], 8), 12):  # The inputs' process units
            if unit.GetSlot(4, 0, Uint8Flags) == _NORMALIZATION_UNIT and unit.Offset(6):
                unit.Union(options := Table(stored, 0), unit.Offset(6))
                mean, deviation = (
                    np.resize(options.GetVectorAsNumpy(Float32Flags, options.Offset(field)), 3)
                    for field in (4, 6)
                )
                return (mean, deviation) if deviation.all() else None
    return None
