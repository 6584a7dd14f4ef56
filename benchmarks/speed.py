"""The headline: time per frame against VLFeat and MobileNet, on one thread, in one run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import TypeAlias

import click
import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm import training
from edge_nsvm.benchmarks import vlfeat
from edge_nsvm.benchmarks.avx2 import avx2_option
from edge_nsvm.benchmarks.peers import MOBILENET_V1, MOBILENET_V1_025, MOBILENET_V2, Peer
from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.benchmarks.sets import pixels_of, sample
from edge_nsvm.cli import run_command
from edge_nsvm.engine.kernels import available_kernels, start_workers
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.features.settings import Block
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.trainer import train
from edge_nsvm.training.tasks.classify.vocabulary import learn_vocabulary

_SCALES = tuple(round(1000 / 1.2**level) for level in range(8))
_JOBS = {"meters/drum": "classify", "mall": "locate", "inspection/bottle": "anomaly"}
_COMPARISONS = 15
"""As VLFeat's own recognition example sets its kd-tree."""


Contenders: TypeAlias = dict[str, tuple[Callable[[Pixels], object], Sequence[Pixels]]]
"""By name: the work, and the frames to do it on."""


def median_times_ms(contenders: Contenders, rounds: int) -> dict[str, float]:
    """Contenders take turns, so a change in the machine's speed reaches all of them."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (work, frames) in contenders.items():
            work(frames[-1])
            for frame in frames:
                start = perf_counter()
                work(frame)
                times[name].append((perf_counter() - start) * 1e3)
    return {name: median(spent) for name, spent in times.items()}


def _vlfeat_descriptors(grey: Pixels, sizes: Sequence[tuple[int, int]]) -> NDArray[np.float32]:
    """VLFeat gets our cheap pyramid too, cut so that it has exactly our count of descriptors."""
    levels = (
        cv2.resize(grey, (4 * columns, 4 * rows), interpolation=cv2.INTER_LINEAR)
        for rows, columns in sizes
    )
    return np.vstack([vlfeat.dense_sift(level.astype(np.float32), 4, 4)[1] for level in levels])


def _words_table(dataset: Dataset, photos: Sequence[Pixels]) -> str:
    from sklearn.cluster import MiniBatchKMeans

    settings = FastSettings(500 * 375, (Block("shape"),), _SCALES, lbp_step=0)
    greys = [np.asarray(cv2.resize(photo[..., 1], (500, 375)), np.uint8) for photo in photos]
    sizes = settings.level_cells(375, 500)
    vocabulary = learn_vocabulary(settings, Photos(dataset.paths), 0)
    samples = np.vstack(
        [_vlfeat_descriptors(read_image(path)[..., 1], sizes)[::16] for path in dataset.paths[::5]]
    )
    centres = MiniBatchKMeans(4096, init="random", max_iter=2, batch_size=8192, random_state=0)
    tree = vlfeat.KdTree(centres.fit(samples).cluster_centers_)

    def ours(kernels: str) -> Callable[[Pixels], object]:
        """With a histogram too, which VLFeat is spared."""
        return Extractor(settings, vocabulary, start_workers(1, kernels)).run

    def theirs(grey: Pixels) -> object:
        return tree.nearest(_vlfeat_descriptors(grey, sizes), _COMPARISONS)

    works = {"VLFeat": theirs, **{f"edge-nsvm, `{k}`": ours(k) for k in available_kernels()}}
    times = median_times_ms({name: (work, greys[::2]) for name, work in works.items()}, 6)
    counts = [sum((r - 3) * (c - 3) for r, c in sizes), len(_vlfeat_descriptors(greys[0], sizes))]
    rows = [f"| {name} | {ms:.2f} | {times['VLFeat'] / ms:.0f}× |" for name, ms in times.items()]
    return "\n".join(
        [
            "## Image to words\n",
            f"500×375 grey, 8 scales, 4,096 words; {counts[0]:,} descriptors, and {counts[1]:,} "
            f"for VLFeat (flat window, one kd-tree, {_COMPARISONS} comparisons).\n",
            "| | Median ms | Against VLFeat |\n|---|---|---|",
            *rows,
        ]
    )


def _frames_table(data: Path, dataset: Dataset, photos: Sequence[Pixels]) -> str:
    def resized(size: tuple[int, int]) -> list[Pixels]:
        return [
            np.asarray(cv2.resize(p, size, interpolation=cv2.INTER_AREA), np.uint8) for p in photos
        ]

    camera = resized((640, 480))
    contests = {
        "balanced": ("int8 MobileNetV2", MOBILENET_V2, camera, camera),
        "fast": ("MobileNetV1 0.25", MOBILENET_V1_025, camera, camera),
        "tiny": (
            "MobileNetV1 0.25, from 128×128",
            MOBILENET_V1_025,
            resized((96, 96)),
            resized((128, 128)),
        ),
    }
    rows = []
    for profile, (peer, file, frames, peers_frames) in contests.items():
        model, best = train(dataset, profile=profile).model, available_kernels()[0]
        ours = {f"`{profile}`, `{k}`": Classifier(model, kernels=k) for k in available_kernels()}
        ours[f"`{profile}`, `{best}`, 2 threads"] = Classifier(model, 2)
        contenders: Contenders = {peer: (Peer(data / "tflite" / file).run, peers_frames)}
        if profile == "balanced":
            contenders["MobileNetV1"] = (Peer(data / "tflite" / MOBILENET_V1).run, camera)
        contenders |= {name: (classifier.classify, frames) for name, classifier in ours.items()}
        times = median_times_ms(contenders, 30)
        rows += [f"| {name} | {ms:.3f} | {times[peer] / ms:.2f}× |" for name, ms in times.items()]
    return "\n".join(
        [
            "## Frame to label\n",
            f"From a 640×480 BGR array, or for `tiny` a 96×96 one, resize included for all; "
            f"{len(dataset.classes)} classes. "
            "The peers run on LiteRT with XNNPACK. One thread unless said.\n",
            "| | Median ms | Against the peer |\n|---|---|---|",
            *rows,
        ]
    )


def _jobs_table(data: Path) -> str:
    contenders: Contenders = {}
    for folder, task in _JOBS.items():
        classifier = Classifier(training.train(data / folder, task=task).model)
        photos = list(map(read_image, sorted((data / folder / "test").rglob("*.jpg"))[:10]))
        height, width = photos[0].shape[:2]
        contenders[f"`{folder}`, {task}, {width}×{height}"] = classifier.classify, photos
    contenders["int8 MobileNetV2"] = Peer(data / "tflite" / MOBILENET_V2).run, photos
    times = median_times_ms(contenders, 10)
    rows = [
        (name, f"{ms:.3f}", f"{times['int8 MobileNetV2'] / ms:.0f}×") for name, ms in times.items()
    ]
    return (
        "## Other jobs\n\nEach model has the defaults, and is timed on its own test photos."
        f"\n\n{table(('', 'Median ms', 'Against one frame of the peer'), rows)}"
    )


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/speed.md")
@avx2_option
def main(data: Path, output: Path, cpu_note: str) -> None:
    """DATA holds fmd/, tflite/, meters/, mall/ and inspection/."""
    cv2.setNumThreads(1)
    dataset = sample(read_classes(data / "fmd", "train"), 100)
    photos = pixels_of(sample(read_classes(data / "fmd", "test"), 10))
    tables = [
        cpu_note,
        _frames_table(data, dataset, photos),
        _jobs_table(data),
        _words_table(dataset, photos),
    ]
    write_report(output, "Speed", "speed DATA", "\n\n".join(tables) + "\n")


if __name__ == "__main__":
    run_command(main)
