"""python -m edge_nsvm.benchmarks.reproduce.sift_speed DATA"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.reproduce import features
from edge_nsvm.benchmarks.reproduce.data import DataSet, find_sets
from edge_nsvm.benchmarks.reproduce.sift_peer import VlfeatWords, cosines
from edge_nsvm.benchmarks.result_page import least_cpu_s, table, timing_note, write_report
from edge_nsvm.cli import run_command
from edge_nsvm.engine.kernels import available_kernels, start_workers
from edge_nsvm.features.settings import Vocabulary
from edge_nsvm.features.sift.settings import PARTS, SiftSettings
from edge_nsvm.features.sift.words import channel_arrays
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.kmeans import assign
from edge_nsvm.training.paper import FEATURES, pyramid_blocks, sample_descriptors
from edge_nsvm.training.photos import Photos

TIMED_PHOTOS = 3
COMPARISONS = (15, 50)
"""The kd-tree's limits. Ratios are to the lowest, where VLFeat is fastest."""


def report(data: DataSet, cache: Path) -> Iterator[str]:
    paths = data.train.paths, data.test.paths
    vocabulary = {
        key: array
        for channel in PARTS
        for key, array in features.vocabulary(cache, data.name, *paths, channel).items()
    }
    sample = data.test.paths[:: len(data.test.paths) // TIMED_PHOTOS + 1]
    images = [np.atleast_3d(read_image(path)) for path in sample]
    images = [np.broadcast_to(image, (*image.shape[:2], 3)).copy() for image in images]
    yield f"The photos are test photos of {data.title}."
    yield from _speed(images, vocabulary)
    yield from _agreement(images, Photos(data.test.paths[::10]), vocabulary)


def _peer(settings: SiftSettings, vocabulary: Vocabulary) -> VlfeatWords:
    return VlfeatWords(settings, {name: channel_arrays(vocabulary, name)[0] for name in PARTS})


def _speed(images: Sequence[Pixels], vocabulary: Vocabulary) -> Iterator[str]:
    kernels, rows = available_kernels(), []
    for channels in (("grey",), ("grey", "colour")):
        settings = replace(FEATURES, blocks=pyramid_blocks(*channels))
        peer = _peer(settings, vocabulary)
        finders = [settings.word_finder(vocabulary, start_workers(1, name)) for name in kernels]
        times_s = []
        for image in images:
            descriptors = peer.describe(image)
            sift_s = least_cpu_s(partial(peer.describe, image))
            theirs = [
                sift_s + sum(least_cpu_s(partial(peer.find, descriptors, c, n)) for c in channels)
                for n in COMPARISONS
            ]
            ours = [least_cpu_s(partial(each.find, image), 2) for each in finders]
            times_s.append([sift_s, *theirs, *ours])
        sift_ms, *ms = 1e3 * np.mean(times_s, 0)
        theirs_ms, ours_ms = ms[: len(COMPARISONS)], ms[len(COMPARISONS) :]
        cells = [f"{each:,.0f}" for each in (len(descriptors), sift_ms, *theirs_ms)]
        cells += [f"{each:,.1f} ({theirs_ms[0] / each:.1f}×)" for each in ours_ms]
        rows.append((" and ".join(channels), *cells))
    yield "## Image to words, in ms"
    yield (
        f"The mean of {len(images)} photos. Both sides have the same levels, positions and words. "
        f"VLFeat has its flat window. Ratios are to VLFeat at {COMPARISONS[0]} comparisons. "
        f"{timing_note()}"
    )
    limits = [f"VLFeat, {count} comparisons" for count in COMPARISONS]
    yield table(("Channels", "Descriptors", "VLFeat's SIFT alone", *limits, *kernels), rows)


def _agreement(images: Sequence[Pixels], photos: Photos, vocabulary: Vocabulary) -> Iterator[str]:
    peer, rows = _peer(FEATURES, vocabulary), []
    descriptors = sample_descriptors(FEATURES, photos, 20_000, 0)
    for channel in PARTS:
        arrays = channel_arrays(vocabulary, channel)
        theirs = [peer.find(peer.scaled(descriptors), channel, n) for n in COMPARISONS]
        found = [assign(descriptors, *arrays), *theirs]
        exact = assign(descriptors, arrays[0])
        rows.append((channel, *(f"{(words == exact).mean():.1%}" for words in found)))
    yield "## How often the word is the exact nearest"
    yield f"Of {len(descriptors):,} descriptors from {len(photos.paths)} photos."
    yield table(("Channel", "Shortlists", *(f"kd-tree, {count}" for count in COMPARISONS)), rows)

    sift, rows = FEATURES.dense_sift(start_workers()), []
    for window, flat in (("Flat", True), ("Gaussian", False)):
        parts = []
        for image in images:
            grids = sift.describe(image)
            parts += [cosines(sift.levels[i], grids[i], flat) for i in (3, 7)]
        every = np.concatenate(parts)
        rows.append((window, f"{every.mean():.4f}", f"{np.quantile(every, 0.01):.4f}"))
    yield "## Cosine to VLFeat's descriptors"
    yield "On the three planes of two levels, leaving out the descriptors too faint to be kept."
    yield table(("VLFeat's window", "Mean", "Lowest 1% are under"), rows)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cache", type=Path, default="build/reproduce", show_default=True)
@click.option("--output", type=Path, default="docs/results/paper-profile.md", show_default=True)
def main(data: Path, cache: Path, output: Path) -> None:
    """Time the paper profile's words against VLFeat's, on the first data set in DATA."""
    cv2.setNumThreads(1)
    body = "\n\n".join(report(next(iter(find_sets(data).values())), cache)) + "\n"
    write_report(output, "The `paper` profile against VLFeat", "reproduce.sift_speed DATA", body)


if __name__ == "__main__":
    run_command(main)
