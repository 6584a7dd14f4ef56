"""How well zones follow a camera that moves, what is called lost, and what it costs."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.pklot import CLASSES, read_bays
from edge_nsvm.benchmarks.result_page import table, timing_note, write_report
from edge_nsvm.benchmarks.zones import taught_on_bays
from edge_nsvm.cameras import Files, Frame, Source, to_bgr
from edge_nsvm.cli import run_command
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.inference.view import Follower, Reference, shared_reference
from edge_nsvm.live import Following, Loop, MotionGate, Output, Record
from edge_nsvm.live.following import VIEW
from edge_nsvm.live.scene import Scene
from edge_nsvm.pictures.frames import Image, Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.zones import Zone
from edge_nsvm.zones.reference import write_reference

_REPORTED_FROM = {"pucpr": "2012-09-20", "ufpr05": "2013-04"}
"""The view's settings were chosen on the days before these."""
_RANDOM = np.random.default_rng(0)


@dataclass
class _Run(Source, Output):
    """Gives frames to a loop, as photos or `period_s` apart, and keeps its records."""

    images: Iterable[Image]
    period_s: float = 0.0
    records: list[Sequence[Record]] = field(default_factory=list)

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame, None, None]:
        for number, image in enumerate(self.images):
            yield Frame(image, "", number if self.period_s else 0, number * self.period_s)

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        self.records.append(records)


class _Timed(Following):
    cpu_s = 0.0

    def __call__(self, scene: Scene) -> None:
        start_s = time.process_time()
        super().__call__(scene)
        self.cpu_s += time.process_time() - start_s


def _moved(image: Pixels, pixels: float, degrees: float = 0.0) -> Pixels:
    """In a random direction. What comes into the frame is a mirror image."""
    height, width = image.shape[:2]
    angle, turn = _RANDOM.uniform(0, 2 * np.pi), degrees * _RANDOM.choice((-1, 1))
    matrix = np.array(cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1))
    matrix[:, 2] += pixels * np.cos(angle), pixels * np.sin(angle)
    return np.asarray(cv2.warpAffine(image, matrix, (width, height), None, 1, cv2.BORDER_REFLECT))


def _filmed(image: Pixels, gain: float, sigma: float, grey: float = 0) -> Pixels:
    noise = _RANDOM.standard_normal((*image.shape[:2], 1), np.float32)
    return np.asarray((image * np.float32(gain) + (sigma * noise + grey)).clip(0, 255), np.uint8)


def _half_hidden(image: Pixels) -> Pixels:
    hidden, width = image.copy(), image.shape[1] // 2
    left = int(_RANDOM.integers(width))
    hidden[:, left : left + width] = image[::-1, :width] // 3 + 120
    return hidden


_CHANGES: dict[str, Callable[[Pixels], Pixels]] = {
    "Still": lambda image: image,
    "Nudged by 14 px": lambda image: _moved(image, 14),
    "Knocked by 50 px and 2°": lambda image: _moved(image, 50, 2),
    "Knocked by 128 px and 3°": lambda image: _moved(image, 128, 3),
    "Cropped to 4:3": lambda image: image[:, 160:1120],
    "Covered: any grey, σ up to 30": lambda image: _filmed(
        image, 0, _RANDOM.uniform(0, 30), _RANDOM.uniform(0, 255)
    ),
}
_HARDSHIPS: dict[str, Callable[[Pixels], Pixels]] = {
    "As they are": lambda image: image,
    "Dusk": lambda image: _filmed(image, 0.15, 5),
    "Half hidden": _half_hidden,
}


def _days(data: Path, lot: str) -> tuple[list[Path], list[Path]]:
    photos = sorted((data / "parking" / lot).glob("*.jpg"))
    earlier = [photo for photo in photos if photo.name < _REPORTED_FROM[lot]]
    return earlier, photos[len(earlier) :]


def _bays_rows(
    classifier: Classifier, zones: Sequence[Zone], zones_path: Path, photos: Sequence[Path]
) -> Iterator[list[str]]:
    truths = [
        {bay.zone.name: CLASSES[bay.label] for bay in read_bays(photo) if bay.label is not None}
        for photo in photos
    ]
    for name, change in _CHANGES.items():
        images, row = [change(read_image(photo)) for photo in photos], [name]
        for view in (False, Following(zones_path)):
            run = _Run(images)
            with Classifier(classifier.model, judge_blank=not view) as own:
                Loop(run, own, [run], zones=zones, view=view).run()
            pairs = [
                (record.result.label, truth[record.zone.name])
                for records, truth in zip(run.records, truths, strict=True)
                for record in records
                if record.zone and record.result and truth.get(record.zone.name)
            ]
            right = np.mean([label == truth for label, truth in pairs])
            unknown = np.mean([label is None for label, _ in pairs])
            row.append(" / ".join(f"{100 * x:.1f}" for x in (right, 1 - right - unknown, unknown)))
        yield row


def _lost_rows(data: Path) -> Iterator[list[object]]:
    # The hardest case for a lot is a reference from one photo.
    sets = {lot: (_days(data, lot)[0][:1], _days(data, lot)[1]) for lot in _REPORTED_FROM}
    first, later = (sorted(data.glob(f"mall/{part}/*.jpg")) for part in ("train", "test"))
    for name, (taken, photos) in (sets | {"mall": (first[::5], later)}).items():
        reference = shared_reference(map(read_image, taken))
        lost = [
            _lost(reference, map(hard, map(read_image, photos))) for hard in _HARDSHIPS.values()
        ]
        yield [f"`{name}`", len(photos), *lost]


def _lost(reference: Reference | None, images: Iterable[Image]) -> int:
    follower = Follower(reference)
    return sum(not follower.see(image).shows_scene for image in images)


def _cost_row(
    name: str, run: _Run, classifier: Classifier, zones: Sequence[Zone], gated: bool
) -> list[object]:
    view, starts_s, ends_s = _Timed(camera=True), list[float](), list[float]()
    loop = Loop(
        run, classifier, [run], zones=zones, view=view, gate=MotionGate() if gated else None
    )
    loop.stages.insert(0, lambda _: starts_s.append(time.process_time()))
    loop.stages.append(lambda _: ends_s.append(time.process_time()))
    loop.run()
    states = [records[0].shared[VIEW] for records in run.records]
    share, ms = view.cpu_s / (sum(ends_s) - sum(starts_s)), 1e3 * view.cpu_s / len(states)
    return [
        name,
        len(states),
        states.count("moved"),
        states.count("lost"),
        f"{ms:.3f}",
        f"{share:.1%}",
    ]


def _cost_rows(data: Path, classifier: Classifier, zones: Sequence[Zone]) -> Iterator[list[object]]:
    still = [_filmed(read_image(_days(data, "pucpr")[1][1]), 1, 2) for _ in range(8)] * 75
    for gated in (False, True):
        name = f"100 bays, gate {'on' if gated else 'off'}"
        yield _cost_row(name, _Run(still, 0.1), classifier, zones, gated)
    quarters = [Zone.from_crop(f"{x} {y}", (x, y, 0.5, 0.5)) for x in (0, 0.5) for y in (0, 0.5)]
    for video in (*sorted(data.glob("videos/*.mp4")), data / "walkers/walkers.avi"):
        images = (to_bgr(frame.image) for frame in Files([video]).frames())
        yield _cost_row(f"`{video.name}`, 4 zones", _Run(images, 0.1), classifier, quarters, False)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/view.md")
def main(data: Path, output: Path) -> None:
    """DATA holds parking/, mall/, videos/ and walkers/."""
    cv2.setNumThreads(1)
    earlier, later = _days(data, "pucpr")
    classifier = Classifier(taught_on_bays(earlier))
    zones = [bay.zone for bay in read_bays(earlier[0])]
    with tempfile.TemporaryDirectory() as scratch:
        zones_path = Path(scratch, "zones.toml")
        write_reference(zones_path, zones, map(read_image, earlier[:8]))
        bays = list(_bays_rows(classifier, zones, zones_path, later))
    costs = ["", "Frames", "Moved", "Lost", "ms a frame", "Of the stages' time"]
    body = (
        f"## A camera that moves\n\nThe {len(zones)} bays of PKLot's `pucpr` (de Almeida et al., "
        f"CC BY 4.0) at 1280×720, on {len(later)} frames from {_REPORTED_FROM['pucpr']} on. The "
        "zones, the reference and the model, of 30 bays a class, are from earlier days, as are the "
        "view's settings. Moves are simulated, each in a random direction. Figures are percentages "
        "right / wrong / unknown, and a bay that has left the frame is unknown.\n\n"
        f"{table(['', '`--view ignore`', 'Followed'], bays)}\n\n"
        "## Good frames called lost\n\nEach lot's reference is of one photo from an earlier day, "
        "and the Mall's is of its training photos. Dusk is simulated by 15% of the light and "
        "noise of σ = 5. A lorry is simulated by other texture over half of the width.\n\n"
        f"{table(['', 'Frames', *_HARDSHIPS], _lost_rows(data))}\n\n"
        "## Cost on a still camera\n\nEach run makes its own reference, which is included, at ten "
        "frames a second. The bays are one photo under fresh noise. Decoding and outputs are left "
        "out of the stages' time. The videos also served in choosing the settings. The camera of "
        "`car-detection.mp4` drifts by a few pixels, and that of `bottle-detection.mp4` is called "
        f"moved where the bottles are put back a little aside. {timing_note()}\n\n"
        f"{table(costs, _cost_rows(data, classifier, zones))}\n"
    )
    write_report(output, "The view", "view DATA", body)


if __name__ == "__main__":
    run_command(main)
