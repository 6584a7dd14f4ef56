"""Jobs that count."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks.jobs import peers
from edge_nsvm.benchmarks.jobs.user import BASELINE, OURS, Bench, Figures, command, run
from edge_nsvm.benchmarks.sets import link_points
from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.data.annotations.folder import Marked, read_marked

_PEER_SIDE = 480


def count(bench: Bench, data: Path, photos: int | None = None) -> Figures:
    """The error of the count of all classes together. `photos` limits those taught."""
    taught, tested, more = read_marked(data, "train"), read_marked(data, "test"), {}
    taught = taught[:: len(taught) // (photos or len(taught))]
    if bench.method == OURS:
        model = bench.train(
            link_points(taught, bench.folder()) if photos else data, "--task", "locate"
        )
        lines = run(model, [each.path for each in tested])
        counts = np.array([sum(line["counts"].values()) for line in lines])
        found = json.loads(command("evaluate", data, "-m", model, "--json"))["per_class"]
        commonest = max(found.values(), key=lambda each: each["objects"])
        more = {"f1": commonest["f1"]}
    elif bench.method == BASELINE:
        counts = np.full(len(tested), np.median(_counts(taught)))
    else:
        counts = _density_counts(bench.networks, taught, tested)
    errors = counts - _counts(tested)
    return {"error": float(abs(errors).mean()), "bias": float(errors.mean())} | more


def _counts(photos: Sequence[Marked]) -> NDArray[np.intp]:
    return np.array([len(each.marks) for each in photos])


def _density_counts(
    networks: Path, taught: Sequence[Marked], tested: Sequence[Marked]
) -> NDArray[np.float64]:
    """Ridge regression from each patch to a blurred dot on each object, summed and calibrated."""
    side = min(_PEER_SIDE, 2 * math.isqrt(math.prod(image_size(taught[0].path))))
    patches = peers.patch_features(networks, taught[0].path, side)
    gram, moments, sums = np.float64(), np.float64(), []
    for each in taught:
        found = patches(each.path)
        dots = np.zeros((len(found), found.shape[1]))
        for x, y in np.clip([mark.centre for mark in each.marks], 0, 0.999).reshape(-1, 2):
            dots[int(y * dots.shape[0]), int(x * dots.shape[1])] += 1
        rows = np.c_[found.reshape(dots.size, -1), np.ones(dots.size)]
        gram += rows.T @ rows
        moments += rows.T @ cv2.GaussianBlur(dots, (0, 0), 1.5).ravel()
        sums.append(rows.sum(0))
    weights = np.linalg.solve(gram + len(taught) * np.eye(len(sums[0])), moments)
    line = np.polyfit(np.array(sums) @ weights, _counts(taught), 1)
    totals = [(patches(each.path) @ weights[:-1] + weights[-1]).sum() for each in tested]
    return np.polyval(line, totals).round()
