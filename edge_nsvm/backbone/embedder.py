"""From an image to a network's embedding, for training and for the device."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.backbone.picture import Shrinker
from edge_nsvm.backbone.settings import MAX_FEATURES, Network
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Image, View

SIDES = range(8, 1025)
_TYPES = (np.uint8, np.int8, np.float32)


class Embedder:
    """Owns an interpreter and its buffers. Not for two threads at once."""

    def __init__(self, network: Network, view: View, threads: int = 1) -> None:
        self._interpreter = open_interpreter(network.graph.tobytes(), threads)
        source = _only(self._interpreter.get_input_details(), "input")
        result = _only(self._interpreter.get_output_details(), "output")
        self.input_type: type[np.generic] = source["dtype"]
        self._input = self._interpreter.tensor(source["index"])
        self._output = self._interpreter.tensor(result["index"])

        shape = source["shape"].tolist()
        self._channels_first = shape[-1:] not in ([1], [3])
        height, width, channels = _picture_shape(shape, self._channels_first)
        self._shrinker = Shrinker(height, width, view)
        self._grey = np.zeros((height, width), np.uint8) if channels == 1 else None
        self._levels = np.ascontiguousarray(network.levels[None, :, :channels], self.input_type)
        self._values = np.zeros((height, width, channels), self.input_type)
        scale, self._zero = result["quantization"]
        self._scale = scale or 1.0

        # TFLite's memory becomes resident at the first run, which a budget must see beforehand.
        self._invoke()
        shape = [side for side in self._output().shape if side > 1] or [1]
        self.features: int = shape[-1]
        if not 2 <= self.features <= MAX_FEATURES:
            raise EdgeNsvmError(
                f"it gives {self.features:,} features, and a backbone needs 2 to {MAX_FEATURES:,}"
            )
        self._embedding, self._roots = np.zeros((2, self.features), np.float32)

    @property
    def buffer_bytes(self) -> int:
        return self._shrinker.buffer_bytes + 2 * self._values.nbytes

    def embed(self, image: Image, rgb: bool = False) -> NDArray[np.float32]:
        """Signed square roots of the features, at unit length. Valid until the next call."""
        picture: Any = self._shrinker.rgb(image, rgb)
        if self._grey is not None:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY, self._grey)
        cv2.LUT(picture, self._levels, self._values)
        self._invoke()
        embedding, roots = self._embedding, self._roots
        # A map of features is averaged over its positions.
        self._output().reshape(-1, self.features).mean(0, np.float32, embedding)
        embedding -= self._zero
        embedding *= self._scale
        total = float(np.abs(embedding, out=roots).sum())
        if not math.isfinite(total):
            raise EdgeNsvmError("the backbone's features are not finite")
        roots /= max(total, 1e-30)
        np.copysign(np.sqrt(roots, out=roots), embedding, out=embedding)
        return np.asarray(embedding)

    def _invoke(self) -> None:
        self._input()[0] = self._values.transpose(2, 0, 1) if self._channels_first else self._values
        try:
            self._interpreter.invoke()
        except RuntimeError as error:
            raise EdgeNsvmError(f"TFLite cannot run the backbone: {error}") from error


def _only(tensors: list[dict[str, Any]], role: str) -> dict[str, Any]:
    if len(tensors) != 1:
        raise EdgeNsvmError(f"it has {len(tensors)} {role}s, and a backbone has one")
    if tensors[0]["dtype"] not in _TYPES:
        found = np.dtype(tensors[0]["dtype"]).name
        raise EdgeNsvmError(f"its {role} is {found}, not uint8, int8 or float32")
    return tensors[0]


def _picture_shape(shape: list[int], channels_first: bool) -> tuple[int, int, int]:
    match [*shape[:1], *shape[2:], *shape[1:2]] if channels_first else shape:
        case [1, height, width, 1 | 3 as channels] if height in SIDES and width in SIDES:
            return height, width, channels
    raise EdgeNsvmError(
        f"its input has the shape {shape}, not that of one grey or RGB picture "
        f"with fixed sides of {SIDES[0]} to {SIDES[-1]} pixels"
    )
