"""What a frame of 100 parking bays costs, beside one frame of MobileNetV2."""

import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Generator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click
import cv2

from edge_nsvm.benchmarks.avx2 import avx2_option
from edge_nsvm.benchmarks.peers import MOBILENET_V2, Peer
from edge_nsvm.benchmarks.pklot import CLASSES, read_bays
from edge_nsvm.benchmarks.result_page import table, timing_note, write_report
from edge_nsvm.cameras import Frame, Source
from edge_nsvm.cli import run_command
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Debounce, Following, Loop, MotionGate, Output
from edge_nsvm.live.summary import Summary
from edge_nsvm.models.model import Model
from edge_nsvm.outputs.console import Console
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from edge_nsvm.zones import Zone
from edge_nsvm.zones.cut import zone_pictures

_WIDTH, _HEIGHT = 1280, 720
_FRAMES, _ROUNDS = 20, 9


@dataclass(frozen=True)
class _Still(Source):
    image: Pixels
    count: int = _FRAMES

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame, None, None]:
        return (Frame(self.image, "lot", index, index / 10) for index in range(self.count))


def taught_on_bays(photos: Sequence[Path]) -> Model:
    """`train`'s default, on 30 bays a class."""
    with tempfile.TemporaryDirectory() as scratch:
        counts = dict.fromkeys(CLASSES, 0)
        for photo in photos:
            bays = {bay.zone: bay.label for bay in read_bays(photo)}
            for zone, pixels in zone_pictures(read_image(photo), list(bays)[::5]):
                if (index := bays[zone]) is not None and counts[label := CLASSES[index]] < 30:
                    counts[label] += 1
                    Path(scratch, label).mkdir(exist_ok=True)
                    cv2.imwrite(f"{scratch}/{label}/{counts[label]}.png", pixels)
        return train(Path(scratch)).model


def _frame_ms(work: Callable[[], object]) -> float:
    start_s = time.process_time()
    work()
    return 1e3 * (time.process_time() - start_s) / _FRAMES


def _zone_bytes(image: Pixels, classifier: Classifier, bay: Zone) -> float:
    peaks = []
    for count in (1, 1, 1000):  # The first run also loads modules.
        tracemalloc.start()
        zones = [Zone(f"bay {number}", bay.corners) for number in range(count)]
        Loop(_Still(image, 2), classifier, [], gate=MotionGate(), zones=zones).run()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return (peaks[2] - peaks[1]) / 999


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/zones.md")
@avx2_option
def main(data: Path, output: Path, cpu_note: str) -> None:
    """DATA holds parking/pucpr and tflite/."""
    cv2.setNumThreads(1)
    photos = sorted((data / "parking/pucpr").glob("*.jpg"))
    image, zones = read_image(photos[0]), [bay.zone for bay in read_bays(photos[0])]
    classifier, peer = Classifier(taught_on_bays(photos)), Peer(data / "tflite" / MOBILENET_V2)

    def loop(console: Output, gate: MotionGate | None = None) -> Callable[[], None]:
        outputs = [Summary(), console]
        made = Loop(
            _Still(image),
            classifier,
            outputs,
            gate=gate,
            debounce=Debounce(),
            zones=zones,
            view=Following(camera=True),
        )
        return made.run

    def classify_alone() -> None:
        for zone in zones * _FRAMES:
            classifier.classify(image, corners=zone.corners)

    contenders: dict[str, Callable[[], object]] = {
        "One frame of int8 MobileNetV2": lambda: [peer.run(image) for _ in range(_FRAMES)],
        "`Classifier.classify` for each bay": classify_alone,
        "`run --no-gate --changes-only`": loop(Console(changes_only=True)),
        "`run --no-gate`": loop(Console()),
        "`run --no-gate --json`": loop(Console(as_json=True)),
        "`run --gate --changes-only`, nothing moving": loop(
            Console(changes_only=True), MotionGate()
        ),
    }
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        rounds = [[_frame_ms(work) for work in contenders.values()] for _ in range(_ROUNDS)]
    times_ms = [median(column) for column in zip(*rounds, strict=True)]
    rows = [
        (name, f"{ms:.2f}", f"{1e3 * ms / len(zones):.1f}" if n else "", f"{ms / times_ms[0]:.2f}")
        for n, (name, ms) in enumerate(zip(contenders, times_ms, strict=True))
    ]
    body = (
        f"{len(zones)} bays in a {_WIDTH}×{_HEIGHT} frame of PKLot's `pucpr` (de Almeida et al., "
        f"CC BY 4.0), with the profile that `train` chose from 30 bays a class: "
        f"`{classifier.model.profile}`. Straightening and following the view are included, "
        "and decoding is not. Each figure "
        f"is the median of {_ROUNDS} rounds of {_FRAMES} frames, taken in turn. The gate lets the "
        f"first frame of each round through. {timing_note()} {cpu_note}\n\n"
        f"{table(['', 'ms a frame', 'µs a bay', 'MobileNetV2 frames'], rows)}\n\n"
        f"Each further zone takes {_zone_bytes(image, classifier, zones[0]) / 1024:.1f} KiB, with "
        "its gate, as traced by `tracemalloc` between 1 and 1,000 zones.\n"
    )
    write_report(output, "Zones", "zones DATA", body)


if __name__ == "__main__":
    run_command(main)
