"""Small TFLite networks with random weights, shaped like the ones that users bring."""

import numpy as np

from edge_nsvm.export.tflite.flat import Op, Table, serialise
from edge_nsvm.export.tflite.graph import Graph, apply, floats
from edge_nsvm.export.tflite.operators import dense, relu, softmax, total

FEATURES = 24


def network(ending="softmax", dtype=np.float32, shape=(1, 48, 64, 3), stated=None, blind=False):
    """A 5×5 convolution, then by `ending`: map, embedding, logits, softmax or several outputs.

    The ending "channels first" is the map as PyTorch gives it.
    Its filters respond to edges between −1 and 1. Far outside that, it sees nothing.
    """
    random = np.random.default_rng(0)
    graph = Graph("pixels", np.zeros(shape, dtype), shape)
    x = graph.input
    if dtype != np.float32:
        x = x.cast(np.float32) / 128 - (1 if dtype == np.uint8 else 0)
    if shape[1] == 3:
        x = x.transpose(0, 2, 3, 1)
    x = x.at_least(-1).at_most(1)
    batch, height, width, channels = x.example.shape
    filters = random.normal(size=(FEATURES, 5, 5, channels))
    filters -= filters.mean((1, 2), keepdims=True)
    x = apply(
        Op.CONV_2D,
        lambda *_: np.zeros((batch, height - 4, width - 4, FEATURES), np.float32),
        x,
        floats(filters.astype(np.float16) * (not blind)),
        floats(np.zeros(FEATURES)),
        options=Table("Conv2DOptions", Padding=1, StrideW=1, StrideH=1),
    )
    outputs = {"map": relu(x)}
    outputs["embedding"] = total(outputs["map"].reshape(1, -1, FEATURES), 1) / (height * width)
    outputs["logits"] = dense(outputs["embedding"], random.normal(size=(7, FEATURES))) + 0.5
    outputs["softmax"] = softmax(outputs["logits"])
    if ending == "channels first":
        outputs[ending] = outputs["map"].transpose(0, 3, 1, 2)
    kept = outputs if ending == "several" else {ending: outputs[ending]}
    return graph.serialise(kept, "", _metadata(stated))


def _metadata(stated):
    units = []
    if stated:
        options = {slot: np.array([value], np.float32) for slot, value in enumerate(stated)}
        units = [{0: np.uint8(1), 1: options}]
    return serialise({3: [{2: [{4: units}]}]}, b"M001")


def with_custom_operator(name):
    code = Table("OperatorCode", DeprecatedBuiltinCode=Op.CUSTOM, CustomCode=name)
    return serialise(Table("Model", Version=3, OperatorCodes=[code], Subgraphs=[Table("SubGraph")]))
