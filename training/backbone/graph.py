"""Reading a TFLite file, and ending its graph at the last features.

The edits shorten vectors where they lie, so whatever this code does not know of is kept.
"""

import struct
from dataclasses import dataclass
from typing import Any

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
from edge_nsvm.common.errors import EdgeNsvmError

_TRANSPARENT = {Op.RESHAPE, Op.SQUEEZE, Op.QUANTIZE, Op.DEQUANTIZE, Op.CAST}
_SQUASHING = {Op.SOFTMAX, Op.LOG_SOFTMAX, Op.LOGISTIC}
_ACTIVATION_SLOTS: dict[int, int | None] = {
    Op.FULLY_CONNECTED: 0,
    Op.CONV_2D: 3,
    Op.BATCH_MATMUL: None,
}
"""The layers that can give logits, and where their options name a fused activation."""


@dataclass(frozen=True)
class _Table:
    """A FlatBuffers table. Its vectors are views, which can be written to."""

    content: bytearray
    start: int

    @classmethod
    def root(cls, content: bytearray) -> "_Table":
        return cls(content, 0)._follow(0)

    def number(self, slot: int, code: str) -> int:
        field = self._field(slot)
        return self._read(code, field) if field else 0

    def table(self, slot: int) -> "_Table | None":
        field = self._field(slot)
        return self._follow(field) if field else None

    def array(self, slot: int, dtype: str) -> NDArray[Any]:
        vector = self.table(slot)
        start, count = (vector.start + 4, self._read("I", vector.start)) if vector else (0, 0)
        return np.frombuffer(self.content, dtype, count, start)

    def tables(self, slot: int) -> list["_Table"]:
        vector, count = self.table(slot), len(self.array(slot, "<u4"))
        return [self._follow(vector.start + 4 + 4 * i) for i in range(count)] if vector else []

    def text(self, slot: int) -> str:
        return self.array(slot, "u1").tobytes().decode(errors="replace")

    def shorten(self, slot: int, count: int) -> None:
        if vector := self.table(slot):
            struct.pack_into("<I", self.content, vector.start, count)

    def _field(self, slot: int) -> int:
        layout, entry = self.start - self._read("i", self.start), 4 + 2 * slot
        offset = self._read("H", layout + entry) if entry < self._read("H", layout) else 0
        return offset and self.start + offset

    def _follow(self, position: int) -> "_Table":
        return _Table(self.content, position + self._read("I", position))

    def _read(self, code: str, position: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.content, position)[0])


@dataclass(frozen=True)
class FeatureGraph:
    content: bytes
    normalisation: tuple[NDArray[np.float32], NDArray[np.float32]] | None
    """The mean and deviation of a float input, where the file's metadata states them."""


def feature_graph(content: bytes) -> FeatureGraph:
    """A classifier loses its last layer. An embedding extractor keeps all of its own."""
    if content[4:8] != schema.IDENTIFIER:
        raise EdgeNsvmError("not a TFLite model. If it is an archive, give the .tflite file in it")
    edited = bytearray(content)
    try:
        model = _Table.root(edited)
        _end_at_features(model)
        return FeatureGraph(bytes(edited), _normalisation(model))
    except EdgeNsvmError:
        raise
    except (struct.error, IndexError, ValueError) as error:
        raise EdgeNsvmError("the TFLite model is truncated or damaged") from error


def _end_at_features(model: _Table) -> None:
    graph, kinds = model.tables(ModelSlot.SUBGRAPHS)[0], model.tables(ModelSlot.OPERATOR_CODES)
    codes = [max(k.number(CodeSlot.SHORT_CODE, "b"), k.number(CodeSlot.CODE, "i")) for k in kinds]
    if Op.CUSTOM in codes:
        name = kinds[codes.index(Op.CUSTOM)].text(CodeSlot.CUSTOM_NAME)
        remedy = "the file not compiled for the Edge TPU" if "edgetpu" in name else "a classifier"
        raise EdgeNsvmError(f"it needs the custom operator '{name}'. Use {remedy}")
    outputs = graph.array(SubgraphSlot.OUTPUTS, "<i4")
    if len(outputs) != 1:
        raise EdgeNsvmError(
            f"it has {len(outputs)} outputs. Use a classifier or an embedding extractor, with one"
        )

    operators = graph.tables(SubgraphSlot.OPERATORS)
    computed = set(graph.array(SubgraphSlot.INPUTS, "<i4").tolist())
    makers: dict[int, tuple[int, int, list[int]]] = {}
    for place, operator in enumerate(operators):
        sources = [i for i in operator.array(OperatorSlot.INPUTS, "<i4").tolist() if i in computed]
        if sources:
            code = codes[operator.number(OperatorSlot.CODE_INDEX, "I")]
            for made in set(operator.array(OperatorSlot.OUTPUTS, "<i4").tolist()) - computed:
                computed.add(made)
                makers[made] = place, code, sources

    def before(tensor: int, skipped: set[Op]) -> int:
        while tensor in makers and makers[tensor][1] in skipped:
            _, code, sources = makers[tensor]
            if code == Op.ADD and len(sources) > 1:  # A residual, not a bias
                break
            tensor = sources[0]
        return tensor

    features = before(int(outputs[0]), _TRANSPARENT | _SQUASHING)
    if (logits := before(features, _TRANSPARENT | {Op.ADD})) in makers:
        place, code, sources = makers[logits]
        # A network of one layer has only its pixels before that.
        if _gives_logits(operators[place], code) and before(sources[0], _TRANSPARENT) in makers:
            features = sources[0]
    if features in makers:
        place, code, sources = makers[features]
        # The embedder takes the last axis for the features, and PyTorch's maps end channels first.
        if code == Op.TRANSPOSE and _axes(model, graph, operators[place]) == [0, 3, 1, 2]:
            features = sources[0]
    if features not in makers:
        raise EdgeNsvmError("it computes no features from its input")
    outputs[0] = features
    graph.shorten(SubgraphSlot.OPERATORS, makers[features][0] + 1)
    model.shorten(ModelSlot.SIGNATURES, 0)


def _axes(model: _Table, graph: _Table, transpose: _Table) -> list[int]:
    tensor = graph.tables(SubgraphSlot.TENSORS)[transpose.array(OperatorSlot.INPUTS, "<i4")[1]]
    stored = model.tables(ModelSlot.BUFFERS)[tensor.number(TensorSlot.BUFFER, "I")]
    return list(stored.array(0, "u1").view("<i4"))


def _gives_logits(operator: _Table, code: int) -> bool:
    if code not in _ACTIVATION_SLOTS:
        return False
    slot, options = _ACTIVATION_SLOTS[code], operator.table(OperatorSlot.OPTIONS)
    return slot is None or options is None or not options.number(slot, "b")


def _normalisation(model: _Table) -> tuple[NDArray[np.float32], NDArray[np.float32]] | None:
    for entry in model.tables(ModelSlot.METADATA):
        if entry.text(0) != schema.METADATA_NAME:
            continue
        stored = model.tables(ModelSlot.BUFFERS)[entry.number(1, "I")].array(0, "u1")
        graphs = _Table.root(bytearray(stored)).tables(schema.ModelMetadataSlot.SUBGRAPHS)
        for source in graphs[0].tables(schema.SubgraphMetadataSlot.INPUTS) if graphs else ():
            for unit in source.tables(schema.TensorMetadataSlot.PROCESS_UNITS):
                if unit.number(0, "B") == schema.NORMALIZATION_UNIT and (options := unit.table(1)):
                    mean, deviation = (np.resize(options.array(i, "<f4"), 3) for i in (0, 1))
                    return (mean, deviation) if deviation.all() else None
    return None
