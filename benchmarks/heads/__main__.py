"""`python -m edge_nsvm.benchmarks.heads DATA`: accuracy, or with `--timed` the times."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.heads.mobilenet import FOMO_CUT, PATCH_CUTS, Fomo, NearestPatches, Trunk
from edge_nsvm.benchmarks.peers import MOBILENET_V2
from edge_nsvm.benchmarks.result_page import least_cpu_s, table, timing_note, write_report
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import evaluate, train
from edge_nsvm.training.data.annotations.folder import read_marked
from edge_nsvm.training.tasks.anomaly.findings import auroc
from edge_nsvm.training.tasks.anomaly.limit import limit_for
from edge_nsvm.training.tasks.anomaly.photos import read_parts
from edge_nsvm.training.tasks.anomaly.trainer import FALSE_ALARMS
from edge_nsvm.training.tasks.locate.findings import tally
from edge_nsvm.training.tasks.locate.matching import Matches, match
from edge_nsvm.training.tasks.network.model import CellReader
from edge_nsvm.training.tasks.network.runs import folds_of

INSPECTED = ("bottle", "kolektor", "tile")
TAUGHT_CRACKS = 25
_OURS, _FOMO, _PATCHES = "edge-nsvm", "MobileNetV2, FOMO-like", "MobileNetV2, nearest patches"
_ACCURACY = """Every model has the default settings, and was trained once, with seed 0. MobileNetV2
is the int8 ImageNet model, frozen, and sees the photos at the same working size.

## Locating

A found centre is right if it lies in a true box of its class that no other has taken. `cells` has
50 training and 72 test photos. `kolektor` is taught its first 25 cracks by their masks and its 100
good training photos, and tested on the other 27 cracks and 86 good photos. The FOMO-like head has
two 1×1 layers on block 6's expansion, and gets our targets and our validation of thresholds. FOMO
itself also fine-tunes the network, which was not done here.

{}

{}

## Anomalies

Each set has 100 good training photos. A third of them set the limit, for {:.0%} false alarms. The
nearest patches are PatchCore's: strides 8 and 16 joined, and a greedy coreset of 1,000.

{}
"""
_TIMES = """{} A frame's time runs from the decoded photo to the result, as the least of 20
rounds. MobileNetV2 is int8 on XNNPACK, cut after the last layer that is used, at the same working
size. Its *trunk* is the resize and those layers alone, so it is a floor for any head on them.
Training is wall time on all cores, reading the photos included.

{}
"""


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True))
@click.option("--timed", is_flag=True, help="Measure times, which needs a quiet machine.")
@click.option("-o", "--output", type=click.Path(path_type=Path))
def main(data: Path, timed: bool, output: Path | None) -> None:
    """DATA holds cells/, inspection/ and tflite/."""
    cv2.setNumThreads(1)
    network = data / "tflite" / MOBILENET_V2
    with tempfile.TemporaryDirectory() as scratch:
        cracks = _split_cracks(data / "inspection" / "kolektor", Path(scratch))
        if timed:
            jobs = "job", "working size", "ours", "trunk", "with its head", "ratios", "training"
            body = _TIMES.format(timing_note(), table(jobs, _times(data, cracks, network)))
            path = output or Path("docs/results/heads-time.md")
            write_report(path, "Locating and anomalies: time", "heads DATA --timed", body)
            return
        cells = table(("cells: F1", "platelets", "white", "red"), _cells(data / "cells", network))
        found = table(("kolektor", "cracks found", "false alarms"), _cracks(cracks, network))
    header = "set", "model", "image AUROC", "pixel AUROC", "good flagged", "bad caught"
    rows = [row for name in INSPECTED for row in _inspect(data / "inspection" / name, network)]
    body = _ACCURACY.format(cells, found, FALSE_ALARMS, table(header, rows))
    path = output or Path("docs/results/heads.md")
    write_report(path, "Locating and anomalies: accuracy", "heads DATA", body)


def _split_cracks(kolektor: Path, folder: Path) -> Path:
    def link(source: Path, *parts: str) -> None:
        folder.joinpath(*parts).mkdir(parents=True, exist_ok=True)
        folder.joinpath(*parts, source.name).symlink_to(source.absolute())

    for number, photo in enumerate(sorted((kolektor / "test" / "crack").iterdir())):
        link(photo, "train" if number < TAUGHT_CRACKS else "test", "crack")
    for mask in (kolektor / "ground_truth" / "crack").iterdir():
        link(mask, "ground_truth", "crack")
    for part in ("train", "test"):
        for photo in (kolektor / part / "good").iterdir():
            link(photo, part, "good")
    return folder


def _trunk(network: Path, cuts: Sequence[int], model: Model, photo: Pixels) -> Trunk:
    rows, columns = CellReader(math.isqrt(model.features.area)).read(photo).shape[:2]
    return Trunk(network, cuts, rows // 2, columns // 2)


def _fomo(data: Path, network: Path, model: Model, most: int | None = None) -> Fomo:
    photos = [(each, read_image(each.path)) for each in read_marked(data, "train")[:most]]
    return Fomo(_trunk(network, FOMO_CUT, model, photos[0][1]), photos, model.counted)


def _located(data: Path, network: Path) -> dict[str, list[Matches]]:
    model = train(data, task="locate").model
    ours, peer = Classifier(model), _fomo(data, network, model)
    results: dict[str, list[Matches]] = {_OURS: [], _FOMO: []}
    for each in read_marked(data, "test"):
        pixels = read_image(each.path)
        results[_OURS].append(match(ours.classify(pixels).objects, each.marks))
        results[_FOMO].append(match(peer.locate(pixels), each.marks))
    return results


def _cells(data: Path, network: Path) -> Iterator[list[str]]:
    for name, photos in _located(data, network).items():
        yield [name, *(f"{tally(photos, label).f1:.3f}" for label in ("Platelets", "WBC", "RBC"))]


def _cracks(data: Path, network: Path) -> Iterator[list[str]]:
    for name, photos in _located(data, network).items():
        found = [bool(each.right) for each in photos if each.right or each.missed]
        alarms = [bool(each.false) for each in photos if not (each.right or each.missed)]
        yield [name, _count(found), _count(alarms)]


def _inspect(data: Path, network: Path) -> Iterator[list[str]]:
    model = train(data, task="anomaly").model
    ours, test = vars(evaluate(data, model).summary), read_parts(data, "test")
    counts = [
        f"{round(ours[rate] * len(paths))} of {len(paths)}"
        for rate, paths in (("false_alarm_rate", test.good), ("detection_rate", test.bad))
    ]
    yield [data.name, _OURS, f"{ours['image_auroc']:.1%}", f"{ours['pixel_auroc']:.1%}", *counts]

    photos = list(map(read_image, read_parts(data, "train").good))
    held_out = folds_of([0] * len(photos)) == 1
    taught = [photos[index] for index in np.flatnonzero(~held_out)]
    peer = NearestPatches(_trunk(network, PATCH_CUTS, model, photos[0]), taught)
    limit = limit_for([peer.score(photos[i]) for i in np.flatnonzero(held_out)], FALSE_ALARMS)
    good, bad = ([peer.score(read_image(path)) for path in each] for each in (test.good, test.bad))
    counts = [_count([score > limit for score in scores]) for scores in (good, bad)]
    yield [data.name, _PATCHES, f"{auroc(good, bad):.1%}", "", *counts]


def _count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def _times(data: Path, cracks: Path, network: Path) -> Iterator[list[str]]:
    bottle = data / "inspection" / "bottle"
    for name, folder in (("cells", data / "cells"), ("kolektor", cracks), ("bottle", bottle)):
        start = time.perf_counter()
        trained = train(folder, task="anomaly" if folder == bottle else "locate")
        seconds, model = time.perf_counter() - start, trained.model
        photos = list(map(read_image, trained.paths[:8]))
        whole: Callable[[Pixels], object]
        if folder == bottle:
            patches = NearestPatches(_trunk(network, PATCH_CUTS, model, photos[0]), photos)
            trunk, whole = patches.trunk, patches.score
        else:
            fomo = _fomo(folder, network, model, 20)
            trunk, whole = fomo.trunk, fomo.outputs
        ours, *peers = (
            _frame_ms(f, photos) for f in (Classifier(model).classify, trunk.run, whole)
        )
        yield [
            f"{model.task}, {name}",
            f"{8 * trunk.shape[1]}×{8 * trunk.shape[0]}",
            *(f"{each:.2f} ms" for each in (ours, *peers)),
            ", ".join(f"{each / ours:.1f}×" for each in peers),
            f"{seconds:.0f} s for {len(trained.paths)} photos",
        ]


def _frame_ms(run: Callable[[Pixels], object], photos: Sequence[Pixels]) -> float:
    return 1000 * least_cpu_s(lambda: list(map(run, photos)), 20) / len(photos)


if __name__ == "__main__":
    main()
