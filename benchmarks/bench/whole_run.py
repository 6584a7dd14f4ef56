"""From a video's bytes to verdicts, as `run` does it and as a peer's users would."""

from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from edge_nsvm.benchmarks.bench.subjects import Subject
from edge_nsvm.cameras import video_frames
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.pictures.frames import Pixels

FPS, KEY_INTERVAL = 25, 50


def write_clip(path: Path, pictures: Iterable[Pixels], bits_a_pixel: float = 0.08) -> Path:
    """H.264 as network cameras send it: BT.709, a key frame every two seconds, and no B-frames."""
    options = {"preset": "veryfast", "g": str(KEY_INTERVAL), "sc_threshold": "0", "bf": "0"}
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream("libx264", FPS, options | {"colorspace": "bt709"})
        for number, pixels in enumerate(pictures):
            if not number:
                stream.height, stream.width, _ = pixels.shape
                stream.bit_rate = round(bits_a_pixel * FPS * stream.width * stream.height)
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame = frame.reformat(
                format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def panning_clip(path: Path, pixels: Pixels) -> Path:
    return write_clip(path, (np.roll(pixels, 2 * n, 1) for n in range(KEY_INTERVAL)), 0.15)


def watch(subject: Subject, video: Path) -> Generator[object, None, None]:
    """A verdict on each frame, with the video played again and again."""
    if subject.is_peer:
        step = subject.open(1)
        while True:
            yield from map(step, captured(str(video)))
    with closing(Models(Settings(model_path=subject.path))) as models:
        while True:
            for frame in video_frames(video, least_area=lambda: models.least_area):
                yield models.classifiers[0].classify(frame.image)


def captured(source: str, every: int = 1) -> Generator[Pixels, None, None]:
    """OpenCV decodes every frame, and converts only those that are retrieved."""
    capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    count, pixels = 0, None
    while capture.grab():
        if count % every == 0:
            pixels = capture.retrieve(pixels)[1]
            yield np.asarray(pixels, np.uint8)
        count += 1
    if not count:
        raise EdgeNsvmError(f"{source}: OpenCV finds no frame in it")
