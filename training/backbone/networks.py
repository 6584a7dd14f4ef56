"""A user's TFLite file as a network that the runtime can feed."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge_nsvm.backbone.embedder import Embedder
from edge_nsvm.backbone.settings import Network
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.backbone.graph import feature_graph

MAX_BACKBONE_BYTES = 1 << 28

_FLOAT_INPUTS = (
    (127.5, 127.5),
    (0, 255),
    (0, 1),
    ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
)
"""The usual means and deviations: −1 to 1, 0 to 1, plain bytes, and ImageNet's own."""


def read_networks(path: Path) -> list[Network]:
    """One network, or one for each usual range where a float model does not state its own."""
    try:
        if path.exists() and not path.is_file():
            raise EdgeNsvmError("not a file, so not a TFLite model")
        if path.stat().st_size > MAX_BACKBONE_BYTES:
            raise EdgeNsvmError(f"over the limit of {MAX_BACKBONE_BYTES >> 20} MiB for a backbone")
        graph = feature_graph(path.read_bytes())

        def network(mean: ArrayLike, deviation: ArrayLike) -> Network:
            levels = np.arange(256.0).repeat(3).reshape(256, 3) - np.asarray(mean)
            levels /= np.asarray(deviation)
            return Network(np.frombuffer(graph.content, np.uint8), levels.astype(np.float32))

        input_type = Embedder(network(128, 128), View()).input_type
        if input_type != np.float32:
            # Whatever range the network was trained on, quantising spread it over the bytes.
            return [network(128 if input_type == np.int8 else 0, 1)]
        stated = graph.normalisation
        return [network(*stated)] if stated else [network(*pair) for pair in _FLOAT_INPUTS]
    except OSError as error:
        raise EdgeNsvmError(f"{path}: cannot read: {error.strerror or error}") from error
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{path}: {error}") from error
