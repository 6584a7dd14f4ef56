"""A fixed camera over days: taught on one day of a car park, and tested on each other day."""

import json
import tempfile
import tracemalloc
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import click
import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.benchmarks import pklot
from edge_nsvm.benchmarks.compare import sets
from edge_nsvm.benchmarks.compare.conditions import covered_frames
from edge_nsvm.benchmarks.compare.linear import normalised
from edge_nsvm.benchmarks.peers import MOBILENET_V1, MOBILENET_V2, Peer
from edge_nsvm.benchmarks.result_page import least_cpu_s, table, timing_note, write_report
from edge_nsvm.cameras.source import Frame, Outage
from edge_nsvm.cli import run_command
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.files import write_atomically
from edge_nsvm.common.memory import resident_bytes
from edge_nsvm.common.progress import progress_bar
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Loop, MotionGate
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.data.folders import Dataset, read_classes
from edge_nsvm.training.evaluation.metrics import mean_class_accuracy
from edge_nsvm.training.memory import release_freed
from edge_nsvm.training.tasks.classify.trainer import train
from edge_nsvm.zones import Zone

LOTS = ("pucpr", "ufpr05")
TAUGHT, TESTED, FOREIGN_PER_SET = 30, 100, 100
SHARES = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2)
METHODS = ("edge-nsvm", "edge-nsvm, `nearest`", "MobileNetV1, trained head")
SCENE = (0.3, 0.3, 0.35, 0.4)
"""The part of `ufpr05` that is taught whole, which leaves room to knock it aside."""
KNOCKS = ((0.75, 0), (-0.75, 0), (0, 0.7), (0, -0.7))
TIMED_FRAMES, ROUNDS = 10, 7

Figures: TypeAlias = dict[str, Any]


def _frames(data: Path, lot: str) -> list[Path]:
    return sorted((data / "parking" / lot).glob("*.jpg"))


def _unknown_share(classifier: Classifier, pictures: Sequence[Pixels], **zone: Any) -> float:
    return float(np.mean([classifier.classify(each, **zone).unknown for each in pictures]))


def _foreign(data: Path) -> list[Pixels]:
    parts = (
        sets.sample(read_classes(data / name, "test"), FOREIGN_PER_SET)
        for name in sets.SETS.values()
    )
    return [photo for part in parts for photo in sets.pixels_of(part)]


def measure_days(data: Path, scratch: Path) -> Figures:
    with needs_extra("train"):
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import GridSearchCV

    peer, foreign = Peer(data / "tflite" / MOBILENET_V1), _foreign(data)
    read, covered = cache(read_image), list(covered_frames())

    @cache
    def embedding(path: Path) -> NDArray[np.float32]:
        return normalised(peer.real(peer.run(read(path))), 0.5)

    figures: Figures = {}
    for lot in LOTS:
        days = pklot.cut_days(_frames(data, lot), scratch / lot)
        tests = {name: pklot.draw(day, TESTED, seed=1) for name, day in days.items()}
        corners = pklot.read_bays(_frames(data, lot)[0])[0].zone.corners
        pairs, rates, curves = [], [], []
        for done, (name, day) in enumerate(days.items(), 1):
            taught = pklot.draw(day, TAUGHT, seed=0)
            model = train(taught).model
            head = GridSearchCV(LogisticRegression(max_iter=500), {"C": [3, 30, 300]})
            head.fit([*map(embedding, taught.paths)], taught.labels)
            classifier, others = Classifier(model), [t for n, t in tests.items() if n != name]
            for test in others:
                results = [classifier.classify(read(path)) for path in test.paths]
                nearest = np.array([pklot.CLASSES.index(result.nearest) for result in results])
                labels = np.where([result.unknown for result in results], 2, nearest)
                theirs = head.predict([*map(embedding, test.paths)])
                pairs.append(
                    [mean_class_accuracy(test.labels, a) for a in (labels, nearest, theirs)]
                )
            rates.append(
                [
                    _unknown_share(classifier, foreign),
                    _unknown_share(classifier, covered, corners=corners),
                ]
            )
            bays = [read(path) for test in others for path in test.paths[::4]]
            strict = (Classifier(model, unknown=share) for share in SHARES)
            curves.append([[_unknown_share(c, p) for p in (bays, foreign[::3])] for c in strict])
            progress_bar(lot, done, len(days))
        figures[lot] = {
            "days": len(days),
            "mean": np.mean(pairs, 0).tolist(),
            "worst": np.min(pairs, 0).tolist(),
            "unknown": np.mean(rates, 0).tolist(),
            "curve": np.mean(curves, 0).tolist(),
        }
    return figures


def measure_unknown(data: Path, scratch: Path) -> Figures:
    frames = _frames(data, "ufpr05-day")
    halves = tuple(int(2 * row >= len(frames)) for row in range(len(frames)))
    model = train(Dataset(("early", "late"), tuple(frames), halves), view=View(SCENE)).model
    scene, day = Classifier(model), frames[0].name[:10]
    later = [read_image(path) for path in _frames(data, "ufpr05") if day not in path.name]
    knocked = [
        np.roll(
            frame, np.rint(frame.shape[1::-1] * np.multiply(knock, SCENE[2:])).astype(int), (1, 0)
        )
        for frame in map(read_image, frames[::4])
        for knock in KNOCKS
    ]
    waste = Classifier(train(data / "trashnet").model, unknown=0.05)
    materials, own = (
        sets.pixels_of(sets.sample(read_classes(data / name, "test"), 500))
        for name in ("fmd", "trashnet")
    )
    return {
        "A third of `ufpr05`'s view, taught whole on one day: other days": _unknown_share(
            scene, later
        ),
        "The same: the camera knocked aside by about 70% of that": _unknown_share(scene, knocked),
        "The same: a covered lens": _unknown_share(scene, list(covered_frames())),
        "TrashNet at `--unknown 0.05`: its own test photos": _unknown_share(waste, own),
        "The same: FMD's test photos": _unknown_share(waste, materials),
    }


@dataclass(frozen=True)
class _Still:
    image: Pixels

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame | Outage, None, None]:
        for index in range(TIMED_FRAMES):
            yield Frame(self.image, "lot", index, index / 10)


def measure_cost(data: Path, scratch: Path) -> Figures:
    cv2.setNumThreads(1)
    frames = _frames(data, LOTS[0])
    day = next(iter(pklot.cut_days(frames[:6], scratch).values()))
    classifier = Classifier(train(pklot.draw(day, TAUGHT, seed=0)).model)
    source, zones = _Still(read_image(frames[-1])), [b.zone for b in pklot.read_bays(frames[-1])]
    peer, loop = Peer(data / "tflite" / MOBILENET_V2), Loop(source, classifier, [], zones=zones)
    jobs = (loop.run, lambda: [peer.run(source.image) for _ in range(TIMED_FRAMES)])
    # In turn, so that a busy spell slows both.
    seconds = np.min([[least_cpu_s(job) for job in jobs] for _ in range(ROUNDS)], 0)

    many = [Zone(f"{zone.name} {copy}", zone.corners) for copy in range(10) for zone in zones]
    release_freed()
    before = resident_bytes()
    tracemalloc.start()
    gated = Loop(source, classifier, [], gate=MotionGate(), zones=many)
    gated.run(2)
    # Python may reuse memory that is resident already, and tracing misses what C allocates.
    traced = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return {
        "bays": len(zones),
        "ms": (1000 * seconds / TIMED_FRAMES).tolist(),
        "zone_bytes": max(traced, resident_bytes() - before) / len(many),
        "note": timing_note(),
    }


def _days_text(lots: Figures) -> str:
    accuracy = table(
        (
            "Mean, worst pair of days (%)",
            *(f"`{lot}`, {f['days']} days" for lot, f in lots.items()),
        ),
        (
            (name, *(f"{100 * f['mean'][i]:.1f}, {100 * f['worst'][i]:.1f}" for f in lots.values()))
            for i, name in enumerate(METHODS)
        ),
    )
    unknown = table(
        ("Called unknown by default", *(f"`{lot}`" for lot in lots)),
        (
            (name, *(f"{f['unknown'][i]:.1%}" for f in lots.values()))
            for i, name in enumerate(("Photos of Scene-15, TrashNet and FMD", "A covered lens"))
        ),
    )
    curve = table(
        ("`--unknown`", *(f"`{lot}`: other days' bays, foreign photos" for lot in lots)),
        (
            (share, *("{:.1%}, {:.0%}".format(*f["curve"][i]) for f in lots.values()))
            for i, share in enumerate(SHARES)
        ),
    )
    return (
        f"## Other days\n\nEach bay is cut out by `cut`. A model is trained with the defaults on "
        f"{TAUGHT} bays a class from one day, and tested on up to {TESTED} a class from each other "
        f"day that has {pklot.LEAST_BAYS} of both. The score is the mean over the two classes of "
        "the label that `run` gives, so an unknown verdict is a mistake. `nearest` leaves that "
        "verdict out. The peer is a logistic regression on int8 MobileNetV1's embeddings, with "
        f"its cost chosen by cross-validation, and it has no unknown verdict.\n\n{accuracy}\n\n"
        "Training's settings were chosen while looking at half the days of `pucpr` and all three "
        "of `ufpr05`, so those figures are not of unseen data. The foreign photos below are from "
        f"the test halves, which were not looked at.\n\n{unknown}\n\n"
        f"The share called unknown, on a sample of the same pictures:\n\n{curve}"
    )


def _unknown_text(rates: Figures) -> str:
    rows = ((name, f"{rate:.1%}") for name, rate in rates.items())
    return f"## Other models\n\n{table(('Model, and pictures shown to it', 'Unknown'), rows)}"


def _cost_text(cost: Figures) -> str:
    ours, theirs = cost["ms"]
    rows = (
        (f"{cost['bays']} bays of a 1280×720 frame, gate off", f"{ours:.2f} ms"),
        ("One frame through int8 MobileNetV2", f"{theirs:.2f} ms"),
        ("The bays, in MobileNetV2 frames", f"{ours / theirs:.2f}"),
        ("Each further zone on one model, gate on", f"{cost['zone_bytes'] / 1024:.1f} KiB"),
    )
    return (
        "## Cost\n\nThe bays go through the live loop, with their straightening and debounce and "
        f"with no output. {cost['note']}\n\n{table(('', 'Measured'), rows)}"
    )


PARTS = {
    "days": (measure_days, _days_text),
    "unknown": (measure_unknown, _unknown_text),
    "cost": (measure_cost, _cost_text),
}


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/parking.md")
@click.option(
    "--part",
    "parts",
    type=click.Choice(list(PARTS)),
    multiple=True,
    help="Measure only this, and keep the other figures. Only `cost` is timed.",
)
def main(data: Path, output: Path, parts: Sequence[str]) -> None:
    """DATA holds parking/, tflite/, scene15/, trashnet/ and fmd/."""
    store, measured = output.with_suffix(".json"), {}
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            measured[part] = PARTS[part][0](data, Path(scratch))
    figures = (json.loads(store.read_bytes()) if store.exists() else {}) | measured
    store.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(store, json.dumps(figures, indent=1).encode())
    sections = [
        "Frames from PKLot, by de Almeida, Oliveira, Britto, Silva and Koerich (CC BY 4.0): "
        "two fixed cameras in sun, cloud and rain.",
        *(text(figures[part]) for part, (_, text) in PARTS.items() if part in figures),
    ]
    write_report(output, "A car park over days", "parking DATA", "\n\n".join(sections) + "\n")


if __name__ == "__main__":
    run_command(main)
