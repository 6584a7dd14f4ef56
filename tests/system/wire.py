"""The whole process's cost of a verdict on 1080p video, and whether its verdicts stay the same."""

import contextlib
import io
import itertools
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import av
import click
import cv2
import numpy as np

from edge_nsvm import Classifier, read_image, save_model
from edge_nsvm.benchmarks.bench.whole_run import FPS, KEY_INTERVAL, captured, write_clip
from edge_nsvm.benchmarks.conditions import add_noise
from edge_nsvm.benchmarks.peers import MOBILENET_V1_025, MOBILENET_V2, Peer
from edge_nsvm.benchmarks.result_page import table, timing_note, write_report
from edge_nsvm.cameras import video_frames
from edge_nsvm.cli import run_command
from edge_nsvm.live.job import run_job
from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.outputs.pictures import jpeg
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training import train
from tests.support import mjpeg_server, program
from tests.support.broker import reserved_port, wait_until_listening
from tests.support.rtsp_server import rtsp_server, running

_SLOW_FPS, _QUALITY, _ROUNDS = 0.5, 80, 5


def _filmed(pictures: Iterable[Pixels], size: tuple[int, int]) -> Iterator[Pixels]:
    """Enlarged, with a sensor's noise for the detail that they lack."""
    random = np.random.default_rng(0)
    noise = add_noise(np.full((size[1] + 64, size[0] + 64, 3), 128), 3, random)
    for pixels in pictures:
        top, left = random.integers(0, 64, 2)
        large = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
        yield cv2.addWeighted(large, 1, noise[top : top + size[1], left : left + size[0]], 1, -128)


def _cpu_ms(verdicts: Iterable[object], count: int) -> float:
    """For each of `count`, after the first."""
    ends_s = [time.process_time() for _ in itertools.islice(verdicts, count + 1)]
    return 1e3 * (ends_s[-1] - ends_s[0]) / (len(ends_s) - 1)


def _decoded(source: str) -> Iterator[object]:
    with av.open(source, container_options={"rtsp_flags": "prefer_tcp"}) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def _run_ms(model: Path, source: str, fps: float | None, count: int) -> float:
    given = {"camera": source} if "://" in source else {"inputs": (Path(source),)}
    with contextlib.redirect_stdout(io.StringIO()):
        summary = run_job(Settings(model_path=model, fps=fps, frames=count + 1, **given))
    return summary.cpu_ms * summary.frames / (summary.frames - 1)


def cost(name: str, source: str, fps: float | None, model: Path, peers: Sequence[Peer]) -> list:
    every, is_camera = round(FPS / fps) if fps else 1, "://" in source
    count = 3 if fps else KEY_INTERVAL * (2 if is_camera else 1)
    measures: list[Callable[[], float]] = [
        lambda: every * _cpu_ms(_decoded(source), KEY_INTERVAL if fps else count),
        lambda: _run_ms(model, source, fps, count),
    ]
    for peer in () if is_camera else peers:
        measures.append(
            lambda p=peer: _cpu_ms(map(p.run, captured(source, every)), 1 if fps else count)
        )
    rounds = [[measure() for measure in measures] for _ in range(1 if is_camera else _ROUNDS)]
    plain_ms, ours_ms, *others = np.median(rounds, 0)
    theirs = [f"{each:.1f} ({each / ours_ms:.1f}×)" for each in others] or [""] * len(peers)
    return [name, f"{plain_ms:.1f}", f"{ours_ms:.1f}", f"{ours_ms / plain_ms:.2f}", *theirs]


def costs(data: Path, folder: Path, model: Path) -> list[list]:
    played = video_frames(data / "walkers/walkers.avi")
    pictures = (frame.image for frame in itertools.islice(played, KEY_INTERVAL))
    (folder / "jpegs").mkdir()

    def saved(number: int, pixels: Pixels) -> Pixels:
        (folder / f"jpegs/{number:02}.jpg").write_bytes(jpeg(pixels, _QUALITY))
        return pixels

    once = itertools.starmap(saved, enumerate(_filmed(pictures, (1920, 1080))))
    h264, mjpeg = str(folder / "h264.mp4"), str(folder / "mjpeg.avi")
    for given, made in (
        (write_clip(folder / "once.mp4", once), h264),
        (folder / "jpegs/%02d.jpg", mjpeg),
    ):
        looped = "-v", "error", "-stream_loop", "3", "-i", given, "-c", "copy", made
        subprocess.run([program("ffmpeg"), *looped], check=True, stdin=subprocess.DEVNULL)
    peers = [Peer(data / "tflite" / name) for name in (MOBILENET_V2, MOBILENET_V1_025)]
    rows = [
        cost("H.264 file", h264, None, model, peers),
        cost(f"H.264 file, `--fps {_SLOW_FPS}`", h264, _SLOW_FPS, model, peers),
        cost("MJPEG file", mjpeg, None, model, peers),
    ]
    with rtsp_server(folder) as (_, publish, _), publish(Path(h264)) as url:
        rows.append(cost("RTSP", url, None, model, peers))
        rows.append(cost(f"RTSP, `--fps {_SLOW_FPS}`", url, _SLOW_FPS, model, peers))
    with reserved_port() as port:
        served = str(port), str(FPS), str(KEY_INTERVAL), folder / "jpegs"
        with running([sys.executable, mjpeg_server.__file__, *served]):
            wait_until_listening(port)
            rows.append(cost("MJPEG over HTTP", f"http://127.0.0.1:{port}/", None, model, peers))
    return rows


def likeness(name: str, model: Path, photos: Sequence[Path], clip: Path) -> list:
    with contextlib.closing(Models(Settings(model_path=model))) as models:
        classifier: Classifier = models.classifiers[0]
        ways = (
            map(read_image, photos),
            (frame.image for frame in video_frames(clip)),
            (frame.image for frame in video_frames(clip, least_area=lambda: models.least_area)),
        )
        labels = np.array([[str(classifier.classify(each).label) for each in way] for way in ways])
    right = (labels == [path.parent.name for path in photos]).mean(1)
    return [name, *(f"{each:.1%}" for each in (*right, (labels[1] == labels[2]).mean()))]


def likenesses(data: Path, folder: Path, model: Path) -> list[list]:
    photos = list_images(data / "trashnet/test")
    h264 = write_clip(folder / "waste.mp4", map(read_image, photos), 2)
    with (mjpeg := folder / "waste.mjpeg").open("wb") as file:
        file.writelines(
            jpeg(each, _QUALITY) for each in _filmed(map(read_image, photos[::3]), (1536, 1152))
        )
    return [
        likeness("H.264, BT.709 at limited range", model, photos, h264),
        likeness("MJPEG of 1536×1152, decoded at a quarter", model, photos[::3], mjpeg),
    ]


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/wire.md")
def main(data: Path, output: Path) -> None:
    """DATA holds walkers/, trashnet/ and tflite/. Everything stays on loopback."""
    cv2.setNumThreads(0)
    logging.getLogger("edge_nsvm").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for path in list_images(data / "trashnet/train")[::5]:
            (folder / "photos" / path.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / "photos" / path.parent.name / path.name).write_bytes(path.read_bytes())
        save_model(train(folder / "photos", profile="balanced").model, model := folder / "a.nsvm")
        cost_rows, like_rows = costs(data, folder, model), likenesses(data, folder, model)
    peers = "OpenCV and MobileNetV2", "OpenCV and MobileNetV1 0.25"
    report = f"""\
## CPU milliseconds for each verdict

PETS 2009's walkers, enlarged to 1920×1080 with noise of σ = 3 levels, at {FPS} frames a second. The
H.264 has 4 Mbit/s, no B-frames and a key frame every 2 s, and the JPEGs have quality {_QUALITY}.
`run` has a `balanced` model and its defaults, so the gate is on for cameras. Its cost is that of
its summary: all threads, from the first frame on. Plain decoding is PyAV's, of every frame, with no
conversion. The peers are int8 models on LiteRT behind `cv2.VideoCapture`, which converts only the
frames that they need. Files are the median of {_ROUNDS} rounds. {timing_note()}

{table(("Source", "Plain decoding", "`run`", "Share of plain decoding", *peers), cost_rows)}

With no meter, energy is estimated from CPU time, so it has the same ratios.

## Accuracy

The model was taught on a fifth of TrashNet's training photos. Its test photos (for MJPEG a third of
them, enlarged) are classified as they are, and as frames of a video. Unknown counts as wrong.

{table(("Video", "Photos", "Whole BGR frames", "As `run` decodes", "Same label as BGR"), like_rows)}
"""
    write_report(output, "From the wire to the verdict", "tests.system.wire DATA", report)


if __name__ == "__main__":
    run_command(main)
