"""The CNNs that edge-nsvm is compared with, set up as well as their own users would."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.pictures.frames import Pixels

MOBILENET_V1_025 = "mobilenet_v1_0.25_128_quant.tflite"
MOBILENET_V1 = "mobilenet_v1_1.0_224_quant_embedding_extractor.tflite"
MOBILENET_V2 = "tf2_mobilenet_v2_1.0_224_ptq.tflite"
MOBILENETS = {
    "MobileNetV1 0.25": MOBILENET_V1_025,
    "MobileNetV1": MOBILENET_V1,
    "MobileNetV2": MOBILENET_V2,
}
"""Each one's file in the data folder's `tflite/`."""


class Peer:
    """A TFLite image model on XNNPACK. A frame is resized, then turned to RGB inside its input."""

    def __init__(
        self, path: str | os.PathLike[str], threads: int = 1, interpolation: int = cv2.INTER_LINEAR
    ) -> None:
        try:
            self._interpreter = open_interpreter(Path(path).read_bytes(), threads)
        except (EdgeNsvmError, OSError) as error:
            raise EdgeNsvmError(f"{path}: {getattr(error, 'strerror', error)}") from error
        source = self._interpreter.get_input_details()[0]
        self._input = self._interpreter.tensor(source["index"])
        result = self._interpreter.get_output_details()[0]
        self._output, (self._scale, self._zero) = result["index"], result["quantization"]
        self._dtype, self._interpolation = source["dtype"], interpolation
        self._small, self._rgb = np.empty((2, *source["shape"][1:3], 3), np.uint8)

    def run(self, bgr: Pixels) -> NDArray[Any]:
        """The first output as the model gives it, flattened. A grey image will do as well."""
        small = self._small if bgr.ndim == 3 else None
        resized = cv2.resize(bgr, self._rgb.shape[1::-1], small, interpolation=self._interpolation)
        conversion = cv2.COLOR_BGR2RGB if bgr.ndim == 3 else cv2.COLOR_GRAY2RGB
        if self._dtype == np.uint8:
            cv2.cvtColor(resized, conversion, self._input()[0])
        else:
            cv2.cvtColor(resized, conversion, self._rgb)
            if self._dtype == np.int8:
                np.bitwise_xor(self._rgb.view(np.int8), np.int8(-128), out=self._input()[0])
            else:
                np.multiply(self._rgb, np.float32(1 / 127.5), out=self._input()[0])
                np.subtract(self._input(), np.float32(1), out=self._input())
        self._interpreter.invoke()
        return np.ravel(self._interpreter.get_tensor(self._output))

    def real(self, output: NDArray[Any]) -> NDArray[np.float32]:
        """The numbers that a quantised output stands for."""
        return np.asarray((output.astype(np.float32) - self._zero) * (self._scale or 1), np.float32)
