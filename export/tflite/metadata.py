"""The labels and the tensors' descriptions, where TFLite's libraries look for them."""

import io
import zipfile
from collections.abc import Mapping, Sequence

import numpy as np

from edge_nsvm.backbone import schema
from edge_nsvm.backbone.schema import (
    ModelMetadataSlot,
    SubgraphMetadataSlot,
    TensorMetadataSlot,
)
from edge_nsvm.export.tflite.flat import serialise

LABELS_FILE = "labels.txt"

_FEATURE_CONTENT = {0: np.uint8(1), 1: {}}
_RGB_CONTENT = {0: np.uint8(2), 1: {0: np.int8(1)}}
_AXIS_LABELS = {0: LABELS_FILE, 2: np.int8(2)}
_NO_THRESHOLD = {0: np.uint8(3), 1: {0: np.finfo(np.float32).min}}
"""A unit of score thresholding. Without one, the Task Library drops every score below 0."""


def describe(description: str, input_name: str, outputs: Mapping[str, str]) -> bytes:
    """`outputs` says what each holds, by name."""
    source = {
        TensorMetadataSlot.NAME: input_name,
        TensorMetadataSlot.DESCRIPTION: "The whole picture, as RGB bytes.",
        TensorMetadataSlot.CONTENT: _RGB_CONTENT,
    }
    results = [
        {
            TensorMetadataSlot.NAME: name,
            TensorMetadataSlot.DESCRIPTION: meaning,
            TensorMetadataSlot.CONTENT: _FEATURE_CONTENT,
            TensorMetadataSlot.PROCESS_UNITS: [_NO_THRESHOLD],
            TensorMetadataSlot.FILES: [_AXIS_LABELS],
        }
        for name, meaning in outputs.items()
    ]
    subgraph = {SubgraphMetadataSlot.INPUTS: [source], SubgraphMetadataSlot.OUTPUTS: results}
    metadata = {
        ModelMetadataSlot.NAME: "edge-nsvm",
        ModelMetadataSlot.DESCRIPTION: description,
        ModelMetadataSlot.SUBGRAPHS: [subgraph],
        ModelMetadataSlot.MIN_PARSER_VERSION: "1.0.0",
    }
    return serialise(metadata, schema.METADATA_IDENTIFIER)


def with_labels(graph: bytes, classes: Sequence[str]) -> bytes:
    """A model's files are an uncompressed ZIP archive at its end."""
    file = io.BytesIO(graph)
    with zipfile.ZipFile(file, "a") as archive:
        # A ZipInfo has a fixed date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(LABELS_FILE), "".join(f"{name}\n" for name in classes))
    return file.getvalue()
