"""Made-up videos, in any codec and container that FFmpeg writes."""

import os
from fractions import Fraction

import av
import numpy as np

_QUIET = {"libx265": {"x265-params": "log-level=none:pools=none"}}


def marked(level=100, width=96, height=64):
    """Grey with a white top left corner, so that any turn or mirroring shows."""
    pixels = np.full((height, width, 3), level, np.uint8)
    pixels[: height // 4, : width // 4] = 255
    return pixels


def textured(count, width=160, height=120):
    """Frames that drift, and that cost enough bytes for damage to hit the picture."""
    noise = np.random.default_rng(0).integers(0, 256, (height // 4, width // 4, 3), np.uint8)
    scene = noise.repeat(4, 0).repeat(4, 1)
    return (np.roll(scene, 3 * n, 1) for n in range(count))


def encode(
    path, frames, codec="libx264", *, fps=10, times_s=None, format=None, options=None, **settings
):
    """`settings` are those of PyAV's stream, and `turn` is its display rotation's arguments."""
    with av.open(str(path), "w", format) as container:
        stream = container.add_stream(codec, fps, _QUIET.get(codec, {}) | (options or {}))
        if turn := settings.pop("turn", None):
            stream.set_display_rotation(*turn)
        if times_s:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.thread_count = 1
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width, _ = pixels.shape
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = round(1000 * times_s[number]) if times_s else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    # As root, SVT-AV1 makes its caller a real-time thread, which would starve the other tests.
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path
