"""From a model to the bytes of a TFLite file."""

import numpy as np

from edge_nsvm import __version__
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.export.tflite import WRITER
from edge_nsvm.export.tflite.graph import Graph, integers
from edge_nsvm.export.tflite.metadata import describe, with_labels
from edge_nsvm.export.tflite.operators import sides, softmax
from edge_nsvm.export.tflite.pyramid import Grid, in_view
from edge_nsvm.export.tflite.score import histogram, scores, with_looks
from edge_nsvm.export.tflite.words import layout, word_maps
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.heads.classify import Nsvm
from edge_nsvm.models.model import Model

DEFAULT_SIZE = (640, 480)
MAX_FIXED_SIDE = 4096

_INPUT = "image"
_OUTPUTS = {
    "scores": "Each class's decision value. The highest names the class.",
    "probabilities": "Each class's calibrated probability, given that one of them is shown.",
}


def tflite_bytes(model: Model, size: tuple[int, int] | None = None) -> bytes:
    """`size` fixes the input's width and height. Without it, the graph takes any."""
    settings = _exportable_features(model)
    width, height = size or DEFAULT_SIZE
    if not 1 <= min(width, height) <= max(width, height) <= MAX_FIXED_SIDE:
        raise EdgeNsvmError(f"a fixed size has sides of 1 to {MAX_FIXED_SIDE} pixels")
    example = np.zeros((1, height, width, 3), np.uint8)
    graph = Graph(_INPUT, example, example.shape if size else (1, -1, -1, 3))
    shape = integers(example.shape) if size else sides(graph.input)
    picture = Grid(graph.input.reshape(shape.take(1), -1, 3), shape.take(1), shape.take(2))

    assert isinstance(model.head, Nsvm)
    base, maps = word_maps(in_view(picture, model.view), settings, model.head.vocabulary)
    found = scores(histogram(maps, settings), model.head.machine)
    if model.head.looks:
        found = with_looks(found, layout(base), model.head.looks)
    outputs = dict(
        zip(_OUTPUTS, (found, softmax(found * model.head.inverse_temperature)), strict=True)
    )
    description = f"A {model.head.machine.kernel} nSVM, {WRITER} {__version__}"
    content = graph.serialise(outputs, description, describe(description, _INPUT, _OUTPUTS))
    return with_labels(content, model.classes)


def _exportable_features(model: Model) -> FastSettings:
    if not isinstance(model.head, Nsvm):
        raise EdgeNsvmError(
            f"a model for --task {model.task} cannot be exported to TFLite, because only the "
            "classifier has a graph here. Use `export c` or `export web`"
        )
    if model.head.backbone:
        raise EdgeNsvmError(
            f"a model with a backbone ({model.head.backbone.name}) cannot be exported, because the "
            "two graphs are not merged. Train it again without --backbone"
        )
    if not isinstance(model.features, FastSettings):
        raise EdgeNsvmError(
            f"the '{model.profile}' profile cannot be exported, because its SIFT and its search "
            "for words have no graph here. Train with --profile balanced or fast"
        )
    for name in model.classes:
        if name.splitlines() != [name] or name.encode(errors="replace").decode() != name:
            raise EdgeNsvmError(
                f"the class {name!r} cannot be exported: TFLite's labels are one line of UTF-8 each"
            )
    return model.features
