"""python -m edge_nsvm.benchmarks.reproduce.sift_speed DATA"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.reproduce import features
from edge_nsvm.benchmarks.reproduce.data import find_sets
from edge_nsvm.benchmarks.reproduce.sift_peer import VlfeatWords, cosines
from edge_nsvm.benchmarks.reproduce.study import Sizes, Study
from edge_nsvm.benchmarks.result_page import least_cpu_s, table, timing_note, write_report
from edge_nsvm.cli import run_command
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.engine.kernels import start_workers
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


def report(study: Study) -> Iterator[str]:
    data, vocabulary = study.chosen("fmd"), dict[str, Any]()
    for channel in PARTS:
        vocabulary |= features.vocabulary(study, data, channel, FEATURES.words)
    sample = data.test.paths[:: len(data.test.paths) // TIMED_PHOTOS + 1]
    images = [np.atleast_3d(read_image(path)) for path in sample]
    images = [np.broadcast_to(image, (*image.shape[:2], 3)).copy() for image in images]
    yield f"The photos are test photos of {data.title}."
    yield from _speed(images, vocabulary)
    yield from _agreement(images, Photos(data.test.paths[::10]), vocabulary)


def _peer(settings: SiftSettings, vocabulary: Vocabulary) -> VlfeatWords:
    return VlfeatWords(settings, {name: channel_arrays(vocabulary, name)[0] for name in PARTS})


def _speed(images: Sequence[Pixels], vocabulary: Vocabulary) -> Iterator[str]:
    rows = []
    for channels in (("grey",), ("grey", "colour")):
        settings = replace(FEATURES, blocks=pyramid_blocks(*channels))
        peer, ours = _peer(settings, vocabulary), settings.word_finder(vocabulary, start_workers())
        times_s = []
        for image in images:
            descriptors = peer.describe(image)
            sift_s = least_cpu_s(partial(peer.describe, image))
            theirs = [
                sift_s + sum(least_cpu_s(partial(peer.find, descriptors, c, n)) for c in channels)
                for n in COMPARISONS
            ]
            times_s.append([sift_s, *theirs, least_cpu_s(partial(ours.find, image), 2)])
        sift_ms, *theirs_ms, ours_ms = 1e3 * np.mean(times_s, 0)
        cells = [f"{each:,.0f}" for each in (len(descriptors), sift_ms, *theirs_ms)]
        cells.append(f"{ours_ms:,.0f} ({theirs_ms[0] / ours_ms:.1f}×)")
        rows.append((" and ".join(channels), *cells))
    yield "## Image to words, in ms"
    yield (
        f"The mean of {len(images)} photos. Both sides have the same levels, positions and words. "
        f"VLFeat has its flat window. Ratios are to VLFeat at {COMPARISONS[0]} comparisons. "
        f"{timing_note()}"
    )
    limits = [f"VLFeat, {count} comparisons" for count in COMPARISONS]
    yield table(("Channels", "Descriptors", "VLFeat's SIFT alone", *limits, "Ours"), rows)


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
    study = Study(find_sets(data), Sizes(), cache, output.parent, progress_bar)
    body = "\n\n".join(report(study)) + "\n"
    write_report(output, "The `paper` profile against VLFeat", "reproduce.sift_speed DATA", body)


if __name__ == "__main__":
    run_command(main)
