"""The labels and the tensors' descriptions, where TFLite's libraries look for them.

The numbers are the slots that metadata_schema.fbs gives to each table's fields.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence

import numpy as np

from edge_nsvm.export.tflite.flat import serialise

LABELS_FILE = "labels.txt"

_FEATURE_CONTENT = {0: np.uint8(1), 1: {}}
_RGB_CONTENT = {0: np.uint8(2), 1: {0: np.int8(1)}}
_AXIS_LABELS = {0: LABELS_FILE, 2: np.int8(2)}
_NO_THRESHOLD = {0: np.uint8(3), 1: {0: np.finfo(np.float32).min}}
"""A unit of score thresholding. Without one, the Task Library drops every score below 0."""


def describe(description: str, input_name: str, outputs: Mapping[str, str]) -> bytes:
    """`outputs` says what each holds, by name."""
    # A tensor has a name, a description, its content, process units and files.
    source = {0: input_name, 1: "The whole picture, as RGB bytes.", 3: _RGB_CONTENT}
    results = [
        {0: name, 1: meaning, 3: _FEATURE_CONTENT, 4: [_NO_THRESHOLD], 6: [_AXIS_LABELS]}
        for name, meaning in outputs.items()
    ]
    subgraphs, least_parser = [{2: [source], 3: results}], "1.0.0"
    return serialise({0: "edge-nsvm", 1: description, 3: subgraphs, 7: least_parser}, b"M001")


def with_labels(graph: bytes, classes: Sequence[str]) -> bytes:
    """A model's files are an uncompressed ZIP archive at its end."""
    file = io.BytesIO(graph)
    with zipfile.ZipFile(file, "a") as archive:
        # A ZipInfo has a fixed date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(LABELS_FILE), "".join(f"{name}\n" for name in classes))
    return file.getvalue()
