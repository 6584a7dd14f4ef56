"""What a user would otherwise take: HOG, or a frozen MobileNet's features, and a model on them."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.benchmarks.peers import MOBILENET_V1, MOBILENET_V2, Peer
from edge_nsvm.cameras.colour import to_bgr
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.pictures.images import image_size, read_image

with needs_extra("train"):
    from skimage.feature import hog
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

Floats: TypeAlias = NDArray[np.float32]
Features: TypeAlias = Callable[[Path], Floats]

_PATCH_CUTS = (21, 47)
"""MobileNetV2's operators that end the stages at strides 8 and 16, which PatchCore joins."""


@cache
def hog_features(path: Path) -> Floats:
    grey = cv2.cvtColor(to_bgr(read_image(path)), cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (48, 48), interpolation=cv2.INTER_AREA)
    return np.asarray(hog(small, cells_per_block=(2, 2)), np.float32)


def hog_svm() -> Any:
    return GridSearchCV(SVC(class_weight="balanced"), {"C": [1, 10]}, cv=3)


@cache
def embedder(networks: Path) -> Features:
    peer = Peer(networks / MOBILENET_V1)

    @cache
    def embed(path: Path) -> Floats:
        roots = np.sqrt(peer.real(peer.run(read_image(path))))
        return np.asarray(roots / np.linalg.norm(roots), np.float32)

    return embed


def linear_head() -> Any:
    solver = LogisticRegression(class_weight="balanced", max_iter=500)
    return GridSearchCV(solver, {"C": [3, 30, 300]}, cv=3)


def patch_features(networks: Path, like: Path, side: int) -> Features:
    """MobileNetV2's locally averaged patches as [row][column][feature], at the area `side`²."""
    with needs_extra("tflite"):
        import flatbuffers
        from ai_edge_litert import schema_py_generated as schema
    model = schema.ModelT.InitFromPackedBuf((networks / MOBILENET_V2).read_bytes(), 0)
    graph = model.subgraphs[0]
    graph.outputs = [graph.operators[cut].outputs[0] for cut in _PATCH_CUTS]
    graph.operators, model.signatureDefs = graph.operators[: max(_PATCH_CUTS) + 1], None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    shape = image_size(like)
    columns, rows = (round(each * side / math.sqrt(math.prod(shape)) / 8) for each in shape)
    interpreter, source = open_interpreter(bytes(builder.Output())), int(graph.inputs[0])
    interpreter.resize_tensor_input(source, (1, 8 * rows, 8 * columns, 3))
    interpreter.allocate_tensors()

    def patches(path: Path) -> Floats:
        small = cv2.resize(to_bgr(read_image(path)), (8 * columns, 8 * rows))
        interpreter.set_tensor(source, small[None, ..., ::-1])
        interpreter.invoke()
        maps = [
            interpreter.get_tensor(each["index"])[0] * np.float32(each["quantization"][0])
            for each in interpreter.get_output_details()
        ]
        return np.dstack([cv2.resize(cv2.blur(each, (3, 3)), (columns, rows)) for each in maps])

    return patches


def nearest_patch(features: Features, good: Sequence[Path], size: int) -> Callable[[Path], float]:
    """PatchCore's score: the farthest that any patch lies from a greedy coreset of good ones."""

    def rows(path: Path) -> Floats:
        return (found := features(path)).reshape(-1, found.shape[-1])

    patches, random = np.concatenate(list(map(rows, good))), np.random.default_rng(0)
    sketch = patches @ random.standard_normal((patches.shape[1], 32), np.float32)
    squares, gaps, chosen = (sketch**2).sum(1), np.full(len(sketch), np.inf, np.float32), [0]
    while len(chosen) < min(size, len(patches)):
        last = chosen[-1]
        np.minimum(gaps, squares - 2 * (sketch @ sketch[last]) + squares[last], out=gaps)
        chosen.append(int(gaps.argmax()))
    bank = np.ascontiguousarray(patches[chosen].T)

    def score(path: Path) -> float:
        nearness = (own := rows(path)) @ bank - (bank**2).sum(0) / 2
        return float(((own**2).sum(1) - 2 * nearness.max(1)).max())

    return score
