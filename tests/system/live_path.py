"""The live path's figures: the gate's saving and what it misses, frame age, and peak memory."""

import contextlib
import itertools
import logging
import os
import re
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.conditions import add_noise
from edge_nsvm.benchmarks.result_page import write_report
from edge_nsvm.cameras import Camera, Files, Frame, Source, to_bgr
from edge_nsvm.cli import run_command
from edge_nsvm.common.memory import MIB
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Debounce, Loop, MotionGate, Output, Record
from edge_nsvm.models.file import save_model
from edge_nsvm.models.model import Model
from edge_nsvm.outputs.console import Console
from edge_nsvm.outputs.pictures import jpeg
from edge_nsvm.pictures.frames import Image, Pixels
from edge_nsvm.training import train
from tests.support.mjpeg_server import MjpegServer
from tests.support.watched_run import WatchedRun

_VIDEOS = ("bottle-detection.mp4", "car-detection.mp4")
_FPS = 30
_NOISE_LEVELS = 4
_STILL_FRAMES = 450
_SCENES = 4
_PHOTOS_PER_SCENE = 15
_COUNTER_BITS = 16


def teach_video(video: Path, profile: str) -> Model:
    """A model of the video's scenes, as k-means finds them in thumbnails of its frames."""
    thumbnails = np.array(
        [
            cv2.resize(to_bgr(frame.image), (16, 12), interpolation=cv2.INTER_AREA).ravel()
            for frame in Files([video]).frames()
        ],
        np.float32,
    )
    cv2.setRNGSeed(0)
    until = (cv2.TERM_CRITERIA_MAX_ITER, 50, 0.0)
    scenes = np.zeros((len(thumbnails), 1), np.int32)
    cv2.kmeans(thumbnails, _SCENES, scenes, until, 5, cv2.KMEANS_PP_CENTERS)
    chosen = {
        int(members[round(place)]): scene
        for scene in range(_SCENES)
        if len(members := np.flatnonzero(scenes == scene)) >= 5
        for place in np.linspace(0, len(members) - 1, _PHOTOS_PER_SCENE)
    }
    with tempfile.TemporaryDirectory() as folder:
        for frame in Files([video]).frames():
            if frame.index in chosen:
                path = Path(folder, f"scene-{chosen[frame.index]}", f"{frame.index}.jpg")
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(jpeg(to_bgr(frame.image)))
        return train(Path(folder), profile=profile).model


class _StillScene(Source):
    def __init__(self, pixels: Pixels) -> None:
        random = np.random.default_rng(0)
        self._images = [add_noise(pixels, _NOISE_LEVELS, random) for _ in range(16)]

    def frames(self, stopped: Callable[[], bool]) -> Generator[Frame, None, None]:
        for index, image in zip(range(_STILL_FRAMES), itertools.cycle(self._images)):
            yield Frame(image, "still", index, index / _FPS)


def gate_saving(model: Model, video: Path) -> str:
    scene = _StillScene(to_bgr(next(Files([video]).frames()).image))
    best_ms = {False: np.inf, True: np.inf}
    with Classifier(model) as classifier, Path(os.devnull).open("w") as nowhere:
        for gated in (False, True) * 3:
            gate = MotionGate() if gated else None
            start_s = time.process_time()
            with contextlib.redirect_stdout(nowhere):
                Loop(scene, classifier, [Console()], gate=gate, debounce=Debounce()).run()
            time_ms = 1e3 * (time.process_time() - start_s) / _STILL_FRAMES
            best_ms[gated] = min(best_ms[gated], time_ms)
    off_ms, on_ms = best_ms.values()
    return f"| `{model.profile}` | {off_ms:.3f} | {on_ms:.3f} | {off_ms / on_ms:.1f}× |"


class _Changes(Output):
    def __init__(self, model: Model, video: Path, gate: MotionGate | None) -> None:
        self.changes: list[tuple[int, str | None]] = []
        self.frames = self.gated = 0
        with Classifier(model) as classifier:
            Loop(Files([video]), classifier, [self], gate=gate, debounce=Debounce()).run()

    def write(self, image: Image, record: Record) -> None:
        self.frames += 1
        self.gated += record.gated
        if record.changed and record.state and record.frame:
            self.changes.append((record.frame, record.state.label))


def gate_misses(model: Model, video: Path) -> str:
    """A change is found if the gated run enters that state before the ungated run has left it."""
    off, on = _Changes(model, video, None), _Changes(model, video, MotionGate())
    bounds = [0, *(frame for frame, _ in off.changes), off.frames]
    shifts = []
    for n, (frame, label) in enumerate(off.changes):
        near = [
            abs(at - frame)
            for at, to in on.changes
            if to == label and bounds[n] < at < bounds[n + 2]
        ]
        if near:
            shifts.append(min(near))
    return (
        f"| {video.name} | {on.gated / on.frames:.0%} | {len(off.changes)} | {len(on.changes)} "
        f"| {len(off.changes) - len(shifts)} | {max(shifts, default=0)} |"
    )


def frame_age(reader: str, read: Callable[[str], Iterator[Pixels]]) -> str:
    """Each frame shows its number in stripes, and the server notes when it made that frame."""
    made_s: list[float] = []

    def next_jpeg() -> bytes:
        bits = (len(made_s) >> np.arange(_COUNTER_BITS) & 1).astype(np.uint8)
        made_s.append(time.monotonic())
        return jpeg(np.tile(np.repeat(255 * bits, 640 // _COUNTER_BITS), (480, 1)))

    ages = []
    with MjpegServer(next_jpeg, _FPS) as server:
        for pixels in itertools.islice(read(f"http://127.0.0.1:{server.port}/"), 26):
            bits = pixels[0, :, 0].reshape(_COUNTER_BITS, -1).mean(axis=1) > 128
            ages.append(time.monotonic() - made_s[int(bits @ 2 ** np.arange(_COUNTER_BITS))])
            time.sleep(0.21)
    periods = np.array(ages) * _FPS
    return f"| {reader} | {np.median(periods):.2f} | {periods.max():.2f} |"


def _through_camera(url: str) -> Iterator[Pixels]:
    return (to_bgr(frame.image) for frame in Camera(url).frames() if isinstance(frame, Frame))


def _through_opencv(url: str) -> Iterator[Pixels]:
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    while True:
        yield np.asarray(capture.read()[1], np.uint8)


def peak_memory(model: Model, how: str, arguments: list[str], frames: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, "model.nsvm"))
        with contextlib.closing(WatchedRun(path, arguments)) as run:
            resident = []
            for share in (0.2, 0.8):
                run.wait_for_frames(round(share * frames))
                resident.append(f"{run.usage().resident_bytes / MIB:.1f}")
            run.wait_for_frames(frames)
            peak = re.findall(r"Peak memory: (\S+)", run.stop())[0]
    return f"| {how} | {frames} | {peak} | {' | '.join(resident)} |"


@click.command()
@click.argument("data", type=click.Path(path_type=Path, exists=True))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/live.md")
def main(data: Path, output: Path) -> None:
    """DATA holds videos/, with Intel's bottle-detection.mp4 and car-detection.mp4."""
    cv2.setNumThreads(0)
    # Its advice to vary the photos does not apply to models of one video.
    logging.getLogger("edge_nsvm.training").setLevel(logging.ERROR)
    bottles, cars = (data / "videos" / name for name in _VIDEOS)
    models = {video: teach_video(video, "balanced") for video in (bottles, cars)}
    report = f"""\
## CPU time on a still scene

The first frame of {bottles.name} (640×360) with Gaussian noise of σ = {_NOISE_LEVELS} levels,
{_STILL_FRAMES} frames clocked at {_FPS} a second. The whole loop is timed, with its rechecks and a
printed line per frame, but no decoding. Best of three.

| Profile | Gate off, ms a frame | Gate on | Saving |
|---|---|---|---|
{gate_saving(models[bottles], bottles)}
{gate_saving(teach_video(bottles, "fast"), bottles)}

## Changes of state missed

Each video's `balanced` model is taught up to {_PHOTOS_PER_SCENE} frames of each of {_SCENES}
scenes, model-labelled by k-means on thumbnails. The run without the gate is the reference, and
all settings are the defaults.

| Video | Frames gated | Changes, gate off | Gate on | Missed | Largest shift, frames |
|---|---|---|---|---|---|
{gate_misses(models[bottles], bottles)}
{gate_misses(models[cars], cars)}

## Age of a frame

A 640×480 MJPEG stream at {_FPS} frames a second on loopback, read 26 times with 210 ms between.
Ages are in frame periods, from before the frame was encoded.

| Reader | Median | Oldest |
|---|---|---|
{frame_age("`Camera`", _through_camera)}
{frame_age("`cv2.VideoCapture`, buffer size 1", _through_opencv)}

## Resident memory of `run`

{bottles.name} (640×360 H.264), its `balanced` model, in MiB.

| Input | Frames | Peak | A fifth of the way | Four fifths |
|---|---|---|---|---|
{peak_memory(models[bottles], "The file, `--json`", [str(bottles), "--json"], 1189)}
{peak_memory(models[bottles], "`--camera` the file", ["--camera", str(bottles)], 150)}
"""
    write_report(output, "The live path", "tests.system.live_path DATA", report)


if __name__ == "__main__":
    run_command(main)
