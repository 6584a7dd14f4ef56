"""The peers' side: each MobileNet's last features, under a cross-validated linear head."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from time import process_time

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.conditions import CONDITIONS
from edge_nsvm.benchmarks.compare.linear import LinearHead, normalised
from edge_nsvm.benchmarks.compare.sets import Figures, Places
from edge_nsvm.benchmarks.peers import MOBILENETS, Peer
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.progress import Progress
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.backbone.graph import feature_graph
from edge_nsvm.training.calibration import fit_temperature
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy

RESIZES = {"INTER_LINEAR": cv2.INTER_LINEAR, "INTER_AREA": cv2.INTER_AREA}
POWERS = (1.0, 0.5)
COSTS = (3.0, 30.0, 300.0)
PHOTOS_TO_CHOOSE_RESIZE_BY = 450


@dataclass(frozen=True)
class Embedded:
    features: NDArray[np.float32]
    cpu_s_per_photo: float


def fit_linear(features: NDArray[np.float32], labels: NDArray[np.intp]) -> tuple[LinearHead, float]:
    """The calibrated logistic regression that is best over 5 folds, and its accuracy there."""
    with needs_extra("train"):
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import StratifiedKFold

    new = partial(LogisticRegression, class_weight="balanced", warm_start=True, max_iter=200)
    scores = {(p, c): np.zeros((len(labels), labels.max() + 1)) for p in POWERS for c in COSTS}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for taught, held in StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels):
            for power in POWERS:
                x, solver = normalised(features, power), new()
                x -= x[taught].mean(0)
                for cost in COSTS:
                    solver.set_params(C=cost).fit(x[taught], labels[taught])
                    scores[power, cost][held] = solver.decision_function(x[held])
        accuracies = {key: mean_class_accuracy(labels, s.argmax(1)) for key, s in scores.items()}
        power, cost = best = max(accuracies, key=accuracies.__getitem__)
        x = normalised(features, power)
        solver = new(C=cost).fit(x - x.mean(0), labels)
    temperature, weights = fit_temperature(scores[best], labels), solver.coef_.T
    biases = solver.intercept_ - x.mean(0) @ weights
    return LinearHead(power, weights / temperature, biases / temperature), accuracies[best]


def embed(peer: Peer, photos: Iterable[Pixels]) -> NDArray[np.float32]:
    return np.array([peer.real(peer.run(photo)) for photo in photos])


def measure_peers(places: Places, progress: Progress) -> Figures:
    figures = {}
    for done, name in enumerate(MOBILENETS, 1):
        graph = feature_graph((places.data / "tflite" / MOBILENETS[name]).read_bytes())
        write_atomically(places.kept(name, suffix=".tflite"), graph.content)
        resize = max(RESIZES, key=partial(_validated_accuracy, places, name))
        figures[name] = {"resize": resize} | {
            set_name: _measure(places, name, resize, set_name, train, test)
            for set_name, train, test in places.sets()
        }
        progress("MobileNets", done, len(MOBILENETS))
    return figures


def _validated_accuracy(places: Places, name: str, resize: str) -> float:
    total = 0.0
    for set_name, train, _ in places.sets():
        part = sets.sample(train, PHOTOS_TO_CHOOSE_RESIZE_BY)
        found = _cached(places, name, resize, f"{set_name} sample", partial(sets.pixels_of, part))
        total += fit_linear(found.features, np.array(part.labels))[1]
    return total


def _measure(
    places: Places, name: str, resize: str, set_name: str, train: Dataset, test: Dataset
) -> Figures:
    def embedded(part: str, photos: Callable[[], Iterable[Pixels]]) -> Embedded:
        return _cached(places, name, resize, f"{set_name} {part}", photos)

    taught = embedded("train", lambda: map(read_image, train.paths))
    tested, heads = embedded("test", lambda: map(read_image, test.paths)), []

    def trial(rows: NDArray[np.intp]) -> Figures:
        start = process_time()
        heads.append(fit_linear(taught.features[rows], np.array(train.labels)[rows])[0])
        cpu_s = process_time() - start + taught.cpu_s_per_photo * len(rows)
        return sets.judge(heads[-1].probabilities(tested.features), test.labels) | {"cpu_s": cpu_s}

    sizes, part = sets.by_size(train, trial), sets.sample(test, sets.ROBUSTNESS_PHOTOS)
    heads[-1].save(places.kept(set_name, name, suffix=".npz"))
    clean: Callable[[], Sequence[Pixels]] = cache(partial(sets.pixels_of, part))

    def accuracy(condition: str) -> float:
        found = embedded(condition, lambda: sets.under(condition, clean()))
        return mean_class_accuracy(part.labels, heads[-1].probabilities(found.features).argmax(1))

    return {"sizes": sizes, "robustness": {each: accuracy(each) for each in CONDITIONS}}


def _cached(
    places: Places, name: str, resize: str, part: str, photos: Callable[[], Iterable[Pixels]]
) -> Embedded:
    path = places.kept(name, resize, part, suffix=".npz")
    if not path.exists():
        peer, start = Peer(places.kept(name, suffix=".tflite"), 1, RESIZES[resize]), process_time()
        features = embed(peer, photos())
        np.savez(path, features=features, cpu_s=(process_time() - start) / len(features))
    with np.load(path) as stored:
        return Embedded(stored["features"], float(stored["cpu_s"]))
