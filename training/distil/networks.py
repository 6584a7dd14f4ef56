"""The teacher: a network that turns a picture into an embedding, at training time only."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.embedder import Embedder
from edge_nsvm.backbone.settings import Network
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.backbone.networks import read_networks

DEFAULT_TEACHER = "facebook/dinov2-small"

Embeddings: TypeAlias = NDArray[np.float32]
Embed: TypeAlias = Callable[[Pixels], Embeddings]


@dataclass(frozen=True)
class Teacher:
    name: str
    key: str
    """Changes whenever the embeddings would, and so names their cache."""
    new_embedder: Callable[[], Embed]
    """Called by each thread, and only once it meets a picture that is not in the cache."""
    alternatives: tuple["Teacher", ...] = ()
    """The same network under other input ranges, where its file does not state its own."""


def open_teacher(name: str | os.PathLike[str] = DEFAULT_TEACHER) -> Teacher:
    """From a `.tflite` file, or a Hugging Face model's folder or name, which downloads once."""
    path = Path(name).expanduser()
    if path.suffix.lower() != ".tflite" and not path.is_file():
        from edge_nsvm.training.distil.hub import hub_teacher

        return hub_teacher(os.fspath(name))
    first, *others = (_tflite_teacher(path.name, network) for network in read_networks(path))
    return Teacher(first.name, first.key, first.new_embedder, tuple(others))


def _tflite_teacher(name: str, network: Network) -> Teacher:
    def new_embedder() -> Embed:
        embedder = Embedder(network, View())
        return lambda pixels: embedder.embed(pixels).copy()

    digest = hashlib.sha256(network.graph.data)
    digest.update(network.levels.data)
    return Teacher(name, digest.hexdigest(), new_embedder)
