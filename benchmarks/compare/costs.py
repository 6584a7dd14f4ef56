"""Time, memory and size, from the models that the other parts left in the cache."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import process_time, thread_time

import numpy as np

from edge_nsvm.benchmarks.compare import probe, sets
from edge_nsvm.benchmarks.compare.mobilenets import embed, fit_linear
from edge_nsvm.benchmarks.compare.profiles import BACKBONES, CASCADE_PROFILE
from edge_nsvm.benchmarks.compare.sets import Figures, Places
from edge_nsvm.benchmarks.peers import MOBILENETS, Peer
from edge_nsvm.benchmarks.result_page import least_cpu_s, timing_note
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.backbone import add_backbone
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.tasks.classify.trainer import train

FRAMES = 30
ROUNDS = 3
SET_FOR_COSTS = "TrashNet"
TRAINING_PHOTOS_PER_CLASS = 30


def with_backbone(peer: str) -> str:
    return f"{CASCADE_PROFILE} + {peer}"


def measure_costs(places: Places, progress: Progress) -> Figures:
    figures: Figures = {"machine": timing_note(), "time_ms": {}}
    for done, (name, taught, test) in enumerate(places.sets(), 1):
        files, part = _files(places, name), sets.sample(test, FRAMES)
        photos = sets.pixels_of(part)
        figures["time_ms"][name] = _frame_times(files, photos)
        if name == SET_FOR_COSTS:
            figures["peak_bytes"] = {m: _peak_bytes(f, part.paths) for m, f in files.items()}
            figures["size_bytes"] = {
                m: _size_bytes(places, m, f, photos[0]) for m, f in files.items()
            }
            few = sets.subset(taught, sets.rows_per_class(taught, TRAINING_PHOTOS_PER_CLASS))
            figures["training_s"] = _training_times(places, few)
        progress("Costs", done, len(sets.SETS))
    return figures


def _files(places: Places, name: str) -> dict[str, list[Path]]:
    files = {profile: [places.model(name, profile)] for profile in sets.PROFILES}
    for peer in MOBILENETS:
        files[peer] = [places.kept(peer, suffix=".tflite"), places.kept(name, peer, suffix=".npz")]
    if absent := [path for paths in files.values() for path in paths if not path.exists()]:
        raise EdgeNsvmError(f"{absent[0]} is missing. Run once without --part")
    fused = {with_backbone(peer): places.model(name, peer) for peer in BACKBONES}
    return files | {method: [path] for method, path in fused.items() if path.exists()}


def _frame_times(files: Mapping[str, Sequence[Path]], photos: Sequence[Pixels]) -> Figures:
    """The mean over photos of each one's best round. The methods take turns."""
    methods = {name: probe.open_method(*paths) for name, paths in files.items()}
    times = np.zeros((len(methods), ROUNDS, len(photos)))
    for turn in range(ROUNDS):
        for row, run in enumerate(methods.values()):
            for column, photo in enumerate(photos):
                start = thread_time()
                run(photo)
                times[row, turn, column] = (thread_time() - start) * 1e3
    return dict(zip(methods, times.min(1).mean(1).tolist(), strict=True))


def _size_bytes(places: Places, method: str, files: Sequence[Path], photo: Pixels) -> int:
    """A peer's user could drop ImageNet's last layer, of a byte a weight, so it is not counted."""
    size = sum(path.stat().st_size for path in files)
    if method not in MOBILENETS:
        return size
    whole = places.data / "tflite" / MOBILENETS[method]
    outputs, features = (Peer(path).run(photo).size for path in (whole, files[0]))
    return size - outputs * features * (outputs != features)


def _peak_bytes(files: Sequence[Path], photos: Sequence[Path]) -> int:
    command = [sys.executable, "-m", probe.__name__, *map(str, files)]
    names = "\0".join(map(str, photos))
    return int(subprocess.run(command, input=names, capture_output=True, text=True).stdout)


def _training_times(places: Places, taught: Dataset) -> dict[str, float]:
    """CPU time from the photos' files to a model, summed over threads."""
    seconds, trained = {}, {}
    for profile in sets.PROFILES:
        start = process_time()
        trained[profile] = train(taught, profile=profile)
        seconds[profile] = process_time() - start
    # scikit-learn's import is no part of training.
    fit_linear(np.eye(15, dtype=np.float32), np.arange(15) % 3)

    def train_peer(peer: str) -> float:
        network, labels = Peer(places.kept(peer, suffix=".tflite")), np.array(taught.labels)
        return least_cpu_s(lambda: fit_linear(embed(network, sets.pixels_of(taught)), labels))

    def train_backbone(peer: str) -> float:
        path = places.data / "tflite" / MOBILENETS[peer]
        return least_cpu_s(lambda: add_backbone(trained[CASCADE_PROFILE], path))

    for peer in MOBILENETS:
        seconds[peer] = train_peer(peer)
    for peer in BACKBONES:
        seconds[with_backbone(peer)] = seconds[CASCADE_PROFILE] + train_backbone(peer)
    return seconds
