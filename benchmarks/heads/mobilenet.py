"""MobileNetV2's two counterparts of our heads, at our working size and on XNNPACK."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.models.heads.network import EVEN_ODDS
from edge_nsvm.models.result import Detection
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.data.annotations.folder import Marked
from edge_nsvm.training.tasks.locate.samples import MarkedCells
from edge_nsvm.training.tasks.locate.thresholds import choose_peaks
from edge_nsvm.training.tasks.network import reference
from edge_nsvm.training.tasks.network.fitting import POSITIVE_WEIGHT
from edge_nsvm.training.tasks.network.layers import Floats
from edge_nsvm.training.tasks.network.runs import FOLDS, folds_of

FOMO_CUT = (22,)
"""The operator that gives block 6's expansion, at stride 8, where FOMO cuts."""
PATCH_CUTS = (21, 47)
"""The ends of the stages at strides 8 and 16, which PatchCore joins."""
CORESET = 1000
_HIDDEN, _STEPS, _BATCH = 32, 2500, 256


class Trunk:
    """The network up to some operators. Its positions are centred where ours are."""

    def __init__(self, path: Path, cuts: Sequence[int], rows: int, columns: int) -> None:
        with needs_extra("tflite"):
            import flatbuffers
            from ai_edge_litert import schema_py_generated as schema
        model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        graph = model.subgraphs[0]
        graph.outputs = [graph.operators[cut].outputs[0] for cut in cuts]
        graph.operators, model.signatureDefs = graph.operators[: max(cuts) + 1], None
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        self.shape, self._input = (rows, columns), int(graph.inputs[0])
        self._interpreter = open_interpreter(bytes(builder.Output()))
        self._interpreter.resize_tensor_input(self._input, (1, 8 * rows, 8 * columns, 3))
        self._interpreter.allocate_tensors()
        self._outputs = self._interpreter.get_output_details()
        self.scales = [each["quantization"][0] for each in self._outputs]

    def run(self, bgr: Pixels) -> list[NDArray[np.int8]]:
        rows, columns = self.shape
        small = cv2.resize(bgr, (8 * columns + 6, 8 * rows + 6), interpolation=cv2.INTER_LINEAR)
        cv2.cvtColor(small[:-6, :-6], cv2.COLOR_BGR2RGB, self._interpreter.tensor(self._input)()[0])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(each["index"])[0] for each in self._outputs]


class Fomo:
    """FOMO's head, two 1 × 1 layers, on the frozen trunk. It gets our targets and our choice of
    thresholds and radii by validation, and its logits are smoothed, which FOMO's are not."""

    def __init__(
        self, trunk: Trunk, photos: Sequence[tuple[Marked, Pixels]], classes: Sequence[str]
    ) -> None:
        self.trunk, self._classes = trunk, classes
        rows, columns = trunk.shape
        no_cells = np.zeros((2 * rows, 2 * columns, 0), np.uint8)
        samples = [MarkedCells(no_cells, each.marks, classes) for each, _ in photos]
        self._size = samples[0].size
        maps = np.stack([trunk.run(pixels)[0] for _, pixels in photos])
        targets = np.stack(
            [s.targets(2 * np.arange(rows), 2 * np.arange(columns)) for s in samples]
        )
        folds, outputs = folds_of([bool(each.marks) for each in samples]), []
        for fold in range(FOLDS):
            self._fit(maps[folds != fold], targets[folds != fold])
            outputs += [(self._score(maps[i]), samples[i]) for i in np.flatnonzero(folds == fold)]
        marks = [mark for each in samples for mark in each.marks]
        sizes = [np.median([m.size for m in marks if m.label == name], 0) for name in classes]
        self._peaks = choose_peaks(outputs, classes, np.array(sizes) * self._size).peaks
        self._fit(maps, targets)

    def outputs(self, bgr: Pixels) -> Pixels:
        return self._score(self.trunk.run(bgr)[0])

    def locate(self, bgr: Pixels) -> list[Detection]:
        width, height = self._size.tolist()
        found = reference.peaks(self.outputs(bgr), self._peaks)
        return [Detection(self._classes[c], x / width, y / height, v) for c, v, x, y in found]

    def _score(self, features: NDArray[np.int8]) -> Pixels:
        first, hidden_bias, last, bias = self._weights
        values = (features.reshape(-1, features.shape[2]) - self._mean) / self._spread
        logits = (np.maximum(values @ first + hidden_bias, 0) @ last + bias).astype(np.float32)
        smooth = cv2.GaussianBlur(logits.reshape(*features.shape[:2], -1), (3, 3), 0.6)
        outputs = np.atleast_3d(np.rint(EVEN_ODDS + 8 * smooth.astype(np.float32)))
        return np.asarray(outputs.clip(0, 127), np.uint8)

    def _fit(self, maps: NDArray[np.int8], wanted: Floats) -> None:
        random = np.random.default_rng(0)
        features, targets = (each.reshape(-1, each.shape[-1]) for each in (maps, wanted))
        self._mean = features[::7].mean(0, np.float32)
        self._spread = features[::7].std(0, np.float32) + 2
        shapes = (features.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN, targets.shape[1])
        weights: list[Any] = [random.standard_normal(each, np.float32) / 14 for each in shapes]
        self._weights = weights = [*weights, np.full(targets.shape[1], -3, np.float32)]
        moments = [np.zeros((2, *each.shape), np.float32) for each in weights]
        objects = [np.flatnonzero(column > 0.3) for column in targets.T]
        for step in range(_STEPS):
            some = [each[random.integers(len(each), size=8)] for each in objects]
            batch = np.concatenate([random.integers(len(features), size=_BATCH), *some])
            values, own = (features[batch] - self._mean) / self._spread, targets[batch]
            hidden = np.maximum(values @ weights[0] + weights[1], 0)
            errors = 1 / (1 + np.exp(-(hidden @ weights[2] + weights[3]).clip(-12, 12))) - own
            errors *= 1 + POSITIVE_WEIGHT * own
            back = errors @ weights[2].T * (hidden > 0)
            slopes = values.T @ back, back.sum(0), hidden.T @ errors, errors.sum(0)
            rate = 0.003 * min(1, (step + 1) / 100, 2 * (1 - step / _STEPS))
            for each, slope, (mean, square) in zip(weights, slopes, moments, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.02 * (slope * slope - square)
                each -= rate * (mean / (np.sqrt(square) + 1e-6) + 0.05 * each)


class NearestPatches:
    """PatchCore: the distance from each locally averaged patch to a greedy coreset of good ones."""

    def __init__(self, trunk: Trunk, good: Sequence[Pixels]) -> None:
        self.trunk, random = trunk, np.random.default_rng(0)
        patches = np.concatenate([self._patches(pixels) for pixels in good])
        sketch = patches @ random.standard_normal((patches.shape[1], 32), np.float32)
        squares, gaps, chosen = (sketch**2).sum(1), np.full(len(sketch), np.inf, np.float32), [0]
        while len(chosen) < CORESET:
            last = chosen[-1]
            np.minimum(gaps, squares - 2 * (sketch @ sketch[last]) + squares[last], out=gaps)
            chosen.append(int(gaps.argmax()))
        self._bank = np.ascontiguousarray(patches[chosen].T)
        self._halves = (self._bank**2).sum(0) / 2

    def score(self, bgr: Pixels) -> float:
        patches = self._patches(bgr)
        nearness = patches @ self._bank
        nearness -= self._halves
        return float(np.sqrt(((patches**2).sum(1) - 2 * nearness.max(1)).max()))

    def _patches(self, bgr: Pixels) -> Floats:
        maps = zip(self.trunk.run(bgr), self.trunk.scales, strict=True)
        smooth = [cv2.blur(each * np.float32(scale), (3, 3)) for each, scale in maps]
        joined = np.dstack([cv2.resize(each, self.trunk.shape[::-1]) for each in smooth])
        return np.asarray(joined.reshape(-1, joined.shape[2]), np.float32)
