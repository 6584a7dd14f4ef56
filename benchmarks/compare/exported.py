"""How well each profile's TFLite graph agrees with the runtime."""

from time import process_time

import numpy as np

from edge_nsvm.backbone.interpreter import open_interpreter
from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.sets import Figures, Places
from edge_nsvm.cameras.colour import to_bgr
from edge_nsvm.common.progress import Progress
from edge_nsvm.export.tflite.convert import tflite_bytes
from edge_nsvm.inference.classifier import Classifier

PHOTOS = 500


def measure_exports(places: Places, progress: Progress) -> Figures:
    figures: Figures = {profile: {} for profile in sets.PROFILES}
    for done, (name, _, test) in enumerate(places.sets(), 1):
        photos = sets.pixels_of(sets.sample(test, PHOTOS))
        for profile in sets.PROFILES:
            with Classifier(places.model(name, profile)) as classifier:
                ours = np.array([[*classifier.classify(p).scores.values()] for p in photos])
            graph = tflite_bytes(classifier.model)
            run, start = open_interpreter(graph).get_signature_runner(), process_time()
            theirs = np.vstack([run(image=to_bgr(p)[None, ..., ::-1])["scores"] for p in photos])
            figures[profile][name] = {
                "photos": len(photos),
                "agreement": float(np.mean(ours.argmax(1) == theirs.argmax(1))),
                "largest_difference": float(abs(ours - theirs).max()),
                "size_bytes": len(graph),
                "cpu_ms": (process_time() - start) / len(photos) * 1e3,
            }
        progress("Exports", done, len(sets.SETS))
    return figures
