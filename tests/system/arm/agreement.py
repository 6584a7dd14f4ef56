"""Whether another machine's build gives what this one gives, for models trained here."""

import hashlib
import json
import math
import sys
from pathlib import Path
from typing import Any, cast

import cv2

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.programs import run_program
from edge_nsvm.engine.kernels import available_kernels, start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.pictures.frames import Pixels, looked_at
from tests.system.arm.patterns import train_patterns, write_patterns

_CLASSES = ("level", "rising", "upright", "falling")
_PROFILES = ("fast", "balanced")


class Reference:
    """Models, photos that they were not trained on, and this machine's results for them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        write_patterns(folder / "photos", _CLASSES, 2, seed=1)
        for profile in _PROFILES:
            train_patterns(folder / f"{profile}.nsvm", _CLASSES, profile)
        self._expected = _results(folder, "c")
        # The other Python needs this module, but not the clone's package beside it.
        (folder / "tests").symlink_to(Path(__file__).parents[2])

    def compare(self, python: Path, best_kernels: str) -> str:
        """Run `python` on the same files with each of its kernels. Any difference is an error."""
        variables = {"PYTHONPATH": str(self._folder), "OPENBLAS_NUM_THREADS": "1"}
        printed = run_program(python, "-P", "-m", __name__, self._folder, variables=variables)
        found = json.loads(printed)
        if next(iter(found)) != best_kernels:
            raise EdgeNsvmError(f"its kernels are {', '.join(found)}: {best_kernels} should lead")
        gap = 0.0
        for kernels, results in found.items():
            for name, (exact, scores) in self._expected.items():
                gap = max(gap, math.dist(scores, results[name][1]))
                if results[name][0] != exact or not math.dist(scores, results[name][1]) < 1e-4:
                    raise EdgeNsvmError(f"{name}, {kernels}: {results[name]}, not {exact} {scores}")
        return (
            f"{len(self._expected)} histograms and labels are identical with {', '.join(found)}; "
            f"scores differ by at most {gap:.1g}"
        )


def _results(folder: Path, kernels: str) -> dict[str, Any]:
    results = {}
    for profile in _PROFILES:
        with Classifier(folder / f"{profile}.nsvm", kernels=kernels) as classifier:
            model = classifier.model
            extractor = Extractor(model.features, model.head.vocabulary, start_workers(2, kernels))
            for path in sorted(folder.glob("photos/*/*.png")):
                # 32-bit Debian has OpenCV, but no Pillow that is new enough.
                image = cast(Pixels, cv2.imread(str(path)))
                histogram = extractor.extract(looked_at(image, model.view, False))
                digest = hashlib.sha256(histogram.bins.tobytes() + histogram.values.tobytes())
                result = classifier.classify(image)
                results[f"{profile}: {path.relative_to(folder)}"] = (
                    [digest.hexdigest(), result.label, result.nearest],
                    list(result.scores.values()),
                )
    return results


if __name__ == "__main__":
    print(json.dumps({name: _results(Path(sys.argv[1]), name) for name in available_kernels()}))
